// Package engine moves cases. It applies each event in one transaction, which stores the event under its key, saves
// the case and queues the case's next step as a River job. A step's result is the next event.
//
// Every casework process has an engine, and each step is owned by one of them: the daemon if it runs, and otherwise the
// command that caused the step. So a command works on its own case alone, with its own environment. An engine holds
// a file lock while it lives; the steps of a dead one are claimed by whoever wants them done. A claim gives the step a
// new number, and a result under an old number is refused, so no step ever commits twice.
package engine

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"casework/internal/cases"
	"casework/internal/config"
	"casework/internal/home"
	"casework/internal/store"
)

// daemon is the name of the engine that `casework serve` runs.
const daemon = "daemon"

// ErrDaemonRuns means that the home has a daemon already.
var ErrDaemonRuns = errors.New("another `casework serve` already runs in this home")

// Options is what an engine needs.
type Options struct {
	Home   home.Home
	Store  *store.Store
	Config *config.Config
	// Work runs the step of a case. An error parks the case.
	Work   func(context.Context, *cases.Case) (cases.Event, error)
	Now    func() time.Time
	Log    *slog.Logger
	Daemon bool
}

// An Engine applies events, and runs the steps that it owns.
type Engine struct {
	Options
	name    string
	jobs    *river.Client[*sql.Tx]
	unlock  home.Unlock
	started bool
	changed chan struct{} // a hint that this process has changed some case
	trouble chan error    // a result that could not be stored
}

// New returns an engine. It runs no step before Follow or Serve.
func New(ctx context.Context, o Options) (*Engine, error) {
	e := &Engine{Options: o, name: strings.ToLower(rand.Text()), changed: make(chan struct{}, 1), trouble: make(chan error, 1)}
	if o.Daemon {
		e.name = daemon
	}
	var err error
	if e.jobs, err = e.newClient(); err != nil {
		return nil, err
	}
	// A process that only asks whether the daemon lives holds its lock for an instant.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if e.unlock, err = o.Home.Lock(ctx, lockOf(e.name)); errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrDaemonRuns
	}
	return e, err
}

// Close interrupts the running steps and waits for them. They can be taken up again.
func (e *Engine) Close() {
	if e.started {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := e.jobs.StopAndCancel(ctx); err != nil {
			e.Log.Error("stop the engine", "error", err)
		}
	}
	e.forget(e.name)
	e.unlock()
}

func lockOf(engine string) string { return "engine-" + engine }

// Alive reports whether the owner of a step still runs.
func (e *Engine) Alive(owner string) bool { return owner == e.name || e.Home.Held(lockOf(owner)) }

// DaemonRuns reports whether the home has a daemon.
func (e *Engine) DaemonRuns() bool { return e.Alive(daemon) }

// forget removes the lock file of a command's engine, whose name is never used again.
func (e *Engine) forget(engine string) {
	if engine != daemon {
		os.Remove(e.Home.Path("locks", lockOf(engine)))
	}
}

// Open stores a new case and starts it. If the key was used before, nothing happens.
func (e *Engine) Open(ctx context.Context, key string, opened cases.Opened) error {
	return e.apply(ctx, key, opened.ID, opened, func(store.Tx) (*cases.Case, error) { return &cases.Case{}, nil })
}

// Submit applies an event to a case, once for each key; an empty key is always new. An event that the case refuses
// changes nothing, and the error says why.
func (e *Engine) Submit(ctx context.Context, key, id string, event cases.Event) error {
	return e.apply(ctx, key, id, event, func(tx store.Tx) (*cases.Case, error) { return tx.Lock(ctx, id) })
}

func (e *Engine) apply(ctx context.Context, key, id string, event cases.Event, load func(store.Tx) (*cases.Case, error)) error {
	if key == "" {
		key = rand.Text()
	}
	err := e.Store.Tx(ctx, func(tx store.Tx) error {
		if isNew, err := tx.Receive(ctx, key, id, event, e.Now()); !isNew {
			return err
		}
		c, err := load(tx)
		if err != nil {
			return err
		}
		return e.advance(ctx, tx, c, event)
	})
	e.hint()
	return err
}

// advance applies an event to a locked case, and makes the jobs match the case's step.
func (e *Engine) advance(ctx context.Context, tx store.Tx, c *cases.Case, event cases.Event) error {
	before := c.Step
	notices, err := cases.Next(c, event, cases.Env{Config: e.Config, Now: e.Now()})
	if err != nil {
		return err
	}
	if _, finished := event.(cases.Done); c.Step.Seq != before.Seq && before.Job != 0 && !finished {
		if _, err := e.jobs.JobCancelTx(ctx, tx.SQL, before.Job); err != nil && !errors.Is(err, rivertype.ErrNotFound) {
			return fmt.Errorf("stop the running step: %w", err)
		}
	}
	if c.Step.Seq != before.Seq && c.Busy() {
		if err := e.enqueue(ctx, tx, c); err != nil {
			return fmt.Errorf("queue the next step: %w", err)
		}
	}
	if err := tx.Save(ctx, c); err != nil {
		return err
	}
	for _, notice := range notices {
		e.Log.Info(notice.Text, "case", c.ID)
	}
	return tx.Notify(ctx, c.ID, notices)
}

func (e *Engine) hint() {
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/riverqueue/river"

	"casework/internal/cases"
	"casework/internal/store"
)

// stepJob names one attempt at one step.
type stepJob struct {
	Case string `json:"case"`
	Seq  int    `json:"seq"`
}

func (stepJob) Kind() string { return "step" }

// Steps that wait on an agent or a build have a queue of their own, so that they never delay the others.
func queue(engine string, slow bool) string {
	if slow {
		return engine + "-slow"
	}
	return engine + "-quick"
}

func (e *Engine) newClient() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[stepJob]) error {
		e.work(ctx, job.Args)
		return nil
	}))
	return river.NewClient(e.Store.Jobs(), &river.Config{
		Queues: map[string]river.QueueConfig{
			queue(e.name, true):  {MaxWorkers: e.Config.Limits.Agents},
			queue(e.name, false): {MaxWorkers: 16},
		},
		Workers:       workers,
		Logger:        e.Log,
		FetchCooldown: time.Millisecond,
		// Each step sets its own deadlines from the configuration, and the case, not River, decides on another attempt.
		JobTimeout:             -1,
		MaxAttempts:            1,
		LeaderElectionDisabled: !e.Daemon,
	})
}

func (e *Engine) start(ctx context.Context) error {
	if e.started {
		return nil
	}
	e.started = true
	return e.jobs.Start(context.WithoutCancel(ctx))
}

func (e *Engine) enqueue(ctx context.Context, tx store.Tx, c *cases.Case) error {
	c.Step.Owner = e.name
	if e.DaemonRuns() {
		c.Step.Owner = daemon
	}
	options := &river.InsertOpts{Queue: queue(c.Step.Owner, c.Step.Kind.Slow()), Priority: 2}
	if c.Requested {
		options.Priority = 1
	}
	inserted, err := e.jobs.InsertTx(ctx, tx.SQL, stepJob{c.ID, c.Step.Seq}, options)
	if err == nil {
		c.Step.Job = inserted.Job.ID
	}
	return err
}

func (e *Engine) work(ctx context.Context, job stepJob) {
	event, err := e.attempt(ctx, job)
	switch {
	case ctx.Err() != nil && event == nil: // cancelled, claimed, or shutting down: all but the last are fenced off
		event = cases.Interrupted{Seq: job.Seq}
	case err != nil:
		e.Log.Error("step failed", "case", job.Case, "error", err)
		event = cases.Done{Seq: job.Seq, Result: cases.Failure(err)}
	case event == nil:
		return
	default:
		event = cases.Done{Seq: job.Seq, Result: event}
	}
	e.commit(ctx, job, event)
}

// attempt runs the step, and returns no event if the case has moved on.
func (e *Engine) attempt(ctx context.Context, job stepJob) (event cases.Event, err error) {
	// A step that was replaced may still be winding down in the case's folders.
	unlock, err := e.Home.Lock(ctx, "case-"+job.Case)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c, err := e.Store.Case(ctx, job.Case)
	if err != nil || c.Step.Seq != job.Seq {
		return nil, err
	}
	defer func() {
		if fault := recover(); fault != nil {
			e.Log.Error("panic", "case", job.Case, "stack", string(debug.Stack()))
			event, err = nil, fmt.Errorf("a fault in casework: %v; logs/error.log has the details", fault)
		}
	}()
	if event, err = e.Work(ctx, c); err != nil {
		return nil, err
	}
	return event, nil
}

// commit stores a step's result. That result may have cost minutes and dollars, so it tries for as long as it may.
func (e *Engine) commit(ctx context.Context, job stepJob, event cases.Event) {
	key := ""
	if _, done := event.(cases.Done); done {
		key = fmt.Sprintf("step/%s/%d", job.Case, job.Seq)
	}
	for {
		err := e.Submit(context.WithoutCancel(ctx), key, job.Case, event)
		if err == nil || errors.Is(err, cases.ErrStale) {
			return
		}
		e.Log.Error("store a step's result", "case", job.Case, "error", err)
		select {
		case e.trouble <- err:
		default:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

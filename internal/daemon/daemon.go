// Package daemon is `casework serve`: the loops that wake cases and carry their news. Each loop is a timer around one
// pass over what the database holds, so none has anything to lose when it stops. Where several daemons share a
// database they all run steps and take webhooks, and the one that leads does the rest.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"casework/internal/app"
	"casework/internal/cases"
	"casework/internal/desk"
	"casework/internal/doctor"
	"casework/internal/watchdog"
)

// A Messenger brings the operator news. It may be given the same again, if it or the daemon failed meanwhile.
type Messenger interface {
	// Tell gives a case's new notices, in order, with the case as it now stands.
	Tell(ctx context.Context, c *cases.Case, notices []cases.Notice) error
	Announce(ctx context.Context, key string, announcement app.Announcement) error
}

type daemon struct {
	*app.App
	messengers []Messenger
}

// Run serves until ctx ends. Steps that are under way then are interrupted, and taken up by the next daemon.
func Run(ctx context.Context, a *app.App, terminal Messenger) error {
	front, err := desk.Open(ctx, a)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", a.Config.Serve.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with serve.listen or --listen", err)
	}
	d := &daemon{a, []Messenger{front, terminal}}
	forges := &forgeWatch{App: a}
	metrics, count := d.metrics()
	busy := shrinkWhenQuiet()
	d.OnStep = func(kind cases.StepKind, took time.Duration, err error) {
		if count(kind, took, err); kind.Slow() {
			busy()
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", d.health)
	mux.Handle("GET /metrics", metrics)
	forges.route(mux)
	front.Route(mux)
	tools := watchdog.New(a, listener.Addr().String())
	tools.Route(mux)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
	handlers := front.Handlers()
	handlers[app.Announcements] = d.announce

	a.Log.Info("serving", "address", listener.Addr().String())
	if err := terminal.Announce(ctx, "", app.Announcement{Text: "casework is serving, on", URL: "http://" + listener.Addr().String()}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	run := func(loop func()) { group.Go(func() error { loop(); return nil }) }
	group.Go(func() error { return a.Engine.Serve(ctx) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	run(func() { d.checkVitals(ctx) })
	run(func() { front.Run(ctx) })
	run(func() { tools.Run(ctx) })
	run(func() { d.pumpSignals(ctx, handlers) })
	run(func() { d.pumpOutbox(ctx) })
	run(func() { d.Lead(ctx, "poll the forges", a.Config.Serve.Poll, &forges.pushed, forges.poll) })
	run(func() { d.keepHouse(ctx) })
	run(func() { d.Lead(ctx, "learn from many cases", a.Config.Serve.Poll, nil, d.retrospect) })
	run(func() { d.syncCases(ctx) })
	run(func() {
		<-ctx.Done()
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = server.Shutdown(brief) // a webhook that is cut off comes again, or a poll makes up for it
	})
	return group.Wait()
}

// checkVitals tells the operator at once of an agent or a sandbox that does not work here, as one that does in their
// shell may not under a service. It is not fatal, since cases park and go on by themselves.
func (d *daemon) checkVitals(ctx context.Context) {
	for _, r := range doctor.Vitals(ctx, d.App) {
		text := fmt.Sprintf("casework has started, but its %s does not work: %s\nRemedy: %s", r.Check, r.Detail, r.Remedy)
		key := "vitals/" + r.Check + "/" + d.Now().Format("2006-01-02T15") // hourly at most, in a loop of restarts
		d.LogFailure(ctx, "tell of a failed check", d.Announce(ctx, key, app.Announcement{Text: text}))
	}
}

func (d *daemon) health(w http.ResponseWriter, r *http.Request) {
	if _, err := d.Store.Claims(r.Context()); err != nil {
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"casework/internal/app"
	"casework/internal/store"
)

// mostAttempts at a signal take about an hour. After that it must stop holding its lane up.
const mostAttempts = 20

// pumpSignals hands the stored signals to their handlers.
func (d *daemon) pumpSignals(ctx context.Context, handlers map[string]app.Handler) {
	pool := &lanes{width: 8, freed: &d.Signalled}
	defer pool.running.Wait()
	d.Lead(ctx, "handle signals", d.Config.Serve.Glance(), &d.Signalled, func(ctx context.Context) error {
		return errors.Join(d.Release(ctx), pool.pass(func(start func(string, bool, func())) error {
			open, err := d.Store.Signals(ctx, store.SignalOpen)
			taken := map[string]bool{}
			for _, signal := range open {
				if !taken[signal.Lane] && !signal.Due.After(d.Now()) {
					start(signal.Lane, signal.Urgent, func() { d.handle(ctx, signal, handlers[signal.Kind]) })
				}
				taken[signal.Lane] = true
			}
			return err
		}))
	})
}

func (d *daemon) handle(ctx context.Context, signal store.Signal, handler app.Handler) {
	err := fmt.Errorf("nothing in the configuration handles a signal of the kind %s", signal.Kind)
	if handler != nil {
		err = handler(ctx, signal)
	}
	state, due := store.SignalDone, time.Time{}
	switch {
	case err == nil:
	case errors.Is(err, app.ErrHold):
		state, err = store.SignalHeld, nil
	case signal.Attempts < mostAttempts || signal.Kind == app.Announcements:
		state, due = store.SignalOpen, d.backoff(signal.Attempts)
	default:
		d.LogFailure(ctx, "tell of a lost signal", d.Announce(ctx, "lost/"+signal.Key, app.Announcement{
			Text: fmt.Sprintf("casework has given up on %s after %d attempts: %v\n\n%.2000s", signal.Key, signal.Attempts, err, signal.Payload),
		}))
	}
	d.LogFailure(ctx, "handle a signal", err, "signal", signal.Key)
	if err := d.Store.Attempted(ctx, signal.Key, state, due); err != nil {
		d.LogFailure(ctx, "record a signal", err, "signal", signal.Key)
		pause(ctx, d.Config.Serve.Glance())
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

func (d *daemon) announce(ctx context.Context, signal store.Signal) error {
	var announcement app.Announcement
	err := json.Unmarshal(signal.Payload, &announcement)
	for _, messenger := range d.messengers {
		if err == nil {
			err = messenger.Announce(ctx, signal.Key, announcement)
		}
	}
	return err
}

package engine

import (
	"context"
	"errors"
	"time"

	"casework/internal/cases"
)

// Start makes the daemon's engine take up what its last run left, and then work. Call it before anything is submitted.
func (e *Engine) Start(ctx context.Context) error {
	if err := e.reap(ctx, func(owner string) bool { return owner == daemon || !e.Alive(owner) }); err != nil {
		return err
	}
	return e.start(ctx)
}

// Serve wakes cases on their timers and takes over the steps of commands that died, until ctx ends.
func (e *Engine) Serve(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		if err := e.Tick(ctx); err != nil && ctx.Err() == nil {
			e.Log.Error("run timers", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// Tick is one pass of Serve.
func (e *Engine) Tick(ctx context.Context) error {
	due, err := e.Store.Due(ctx, e.Now())
	for _, id := range due {
		if failure := e.Submit(ctx, "", id, cases.Woke{}); !errors.Is(failure, cases.ErrStale) {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, e.reap(ctx, func(owner string) bool { return !e.Alive(owner) }))
}

func (e *Engine) reap(ctx context.Context, dead func(owner string) bool) error {
	claims, err := e.Store.Claims(ctx)
	for _, claim := range claims {
		if dead(claim.Owner) {
			err = errors.Join(err, e.claim(ctx, claim.Case, claim.Owner))
		}
	}
	return err
}

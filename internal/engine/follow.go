package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"casework/internal/cases"
)

const followEvery = 100 * time.Millisecond

// Follow returns a case once it has no step left to run. It runs the steps that no live engine does, and calls watch
// with the case whenever that changes and several times a second between.
func (e *Engine) Follow(ctx context.Context, id string, watch func(*cases.Case)) (*cases.Case, error) {
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	var c *cases.Case
	for {
		version, err := e.Store.Version(ctx, id)
		if err == nil && (c == nil || c.Version != version) {
			c, err = e.Store.Case(ctx, id)
		}
		if err != nil {
			return nil, err
		}
		watch(c)
		switch {
		case !c.Busy():
			return c, nil
		case c.Step.Owner == e.name:
			err = e.start(ctx)
		case !e.Alive(c.Step.Owner):
			err = e.claim(ctx, id, c.Step.Owner)
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-e.trouble:
			return nil, fmt.Errorf("store the step's result: %w", err)
		case <-e.changed:
		case <-tick.C:
		}
	}
}

// claim takes over a step from an engine that has ended. Of several who try, one succeeds.
func (e *Engine) claim(ctx context.Context, id, from string) error {
	e.forget(from)
	if err := e.Submit(ctx, "", id, cases.Orphaned{Owner: from}); !errors.Is(err, cases.ErrStale) {
		return err
	}
	return nil
}

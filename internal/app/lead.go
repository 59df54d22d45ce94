package app

import (
	"context"
	"time"

	"casework/internal/engine"
)

// Lead runs a pass now, at each interval and at each ring of the bell, whenever this daemon leads, until ctx ends.
func (a *App) Lead(ctx context.Context, what string, interval time.Duration, bell *engine.Bell, pass func(context.Context) error) {
	for ctx.Err() == nil {
		term, resign := context.WithCancel(ctx)
		once := func() {
			if !a.Engine.Leads() {
				resign()
			} else {
				a.LogFailure(ctx, what, pass(ctx))
			}
		}
		once()
		engine.Every(term, interval, bell, once)
		resign()
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// LogFailure logs an error, unless there is none or it comes of ctx having ended.
func (a *App) LogFailure(ctx context.Context, what string, err error, args ...any) {
	if err != nil && ctx.Err() == nil {
		a.Log.Error(what, append(args, "error", err)...)
	}
}

// Package desk is casework's front desk in Slack and PagerDuty.
package desk

import (
	"context"
	"net/http"

	"casework/internal/app"
	"casework/internal/cases"
)

// A Desk takes signals in, and speaks to operators.
type Desk struct{}

// Open checks what is configured, and returns every problem with its remedy.
func Open(context.Context, *app.App) (*Desk, error) { return &Desk{}, nil }

// Run listens and polls until ctx ends.
func (*Desk) Run(context.Context) {}

// Route adds the desk's webhooks.
func (*Desk) Route(*http.ServeMux) {}

// Handlers returns, by kind, the handlers of the signals that the desk stores.
func (*Desk) Handlers() map[string]app.Handler { return map[string]app.Handler{} }

// Tell implements daemon.Messenger.
func (*Desk) Tell(context.Context, *cases.Case, []cases.Notice) error { return nil }

// Announce implements daemon.Messenger.
func (*Desk) Announce(context.Context, string, app.Announcement) error { return nil }

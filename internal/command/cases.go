package command

import (
	"cmp"
	"context"

	"github.com/spf13/pflag"

	"casework/internal/app"
	"casework/internal/cases"
	"casework/internal/secret"
)

var approve = Command{
	Name: "approve", Args: "<case>",
	Short:   "Say yes to what a case asks: usually, to fix what it found",
	Example: `casework approve orders-of-exactly-100-k3x7qa --verify "go test ./..."`,
	Flags: func(flags *pflag.FlagSet, call *Call) {
		flags.StringArrayVar(&call.Verify, "verify", nil, "a `command` that must pass after the fix, in place of the repository's own")
		flags.BoolVar(&call.Anyway, "anyway", false, "go on although a check failed; the change is marked as not proven")
	},
	Run: onCase(func(ctx context.Context, a *app.App, c *cases.Case, call Call) error {
		approval := cases.Approved{By: call.By, Verify: call.Verify, Anyway: call.Anyway}
		if c.Question != nil {
			approval.Version = cmp.Or(call.Shown(c), c.Question.Version)
		}
		return a.Approve(ctx, call.Key, c, approval)
	}),
}

var reject = Command{
	Name: "reject", Args: "<case> [why…]",
	Short: "Say no to what a case proposes",
	Run: onCase(func(ctx context.Context, a *app.App, c *cases.Case, call Call) error {
		return a.Engine.Submit(ctx, call.Key, c.ID, cases.Rejection{By: call.By, Why: secret.Scrub(call.rest(1))})
	}),
}

var retry = Command{
	Name: "retry", Args: "<case> [note…]",
	Short:   "Go on with a case that stopped, with a note for the agent if you have one",
	Example: `casework retry orders "It began after Tuesday's deploy" --attach deploy.log`,
	Run: onCase(func(ctx context.Context, a *app.App, c *cases.Case, call Call) error {
		return a.Retry(ctx, call.Key, c, call.By, call.rest(1), call.Attach)
	}),
}

var cancel = Command{
	Name: "cancel", Args: "<case>",
	Short: "Stop a case and its agent at once",
	Run: onCase(func(ctx context.Context, a *app.App, c *cases.Case, call Call) error {
		return a.Engine.Submit(ctx, call.Key, c.ID, cases.Cancellation{By: call.By})
	}),
}

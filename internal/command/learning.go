package command

import (
	"context"

	"casework/internal/app"
	"casework/internal/cases"
)

var finalize = Command{
	Name: "finalize", Args: "<case>",
	Short: "Propose the improvements that a case suggests, without waiting for it to go idle",
	Run: onCase(func(ctx context.Context, a *app.App, c *cases.Case, call Call) error {
		return a.Engine.Submit(ctx, call.Key, c.ID, cases.FinalizeAsked{})
	}),
}

var gapPatterns = Command{
	Name: "gap-patterns", Args: "[project]", Slow: true,
	Short: "Find the gaps that a project's cases share, and propose improvements for the commonest",
	Run: func(ctx context.Context, a *app.App, call Call) (Outcome, error) {
		project, err := a.Project(call.rest(0))
		if err != nil {
			return Outcome{}, err
		}
		if err := call.may(&cases.Case{Project: project}); err != nil {
			return Outcome{}, err
		}
		found, err := a.Learn.Patterns(ctx, project, true)
		return Outcome{Text: found.String(), Data: found, Opened: found.Proposals}, err
	},
}

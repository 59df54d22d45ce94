package fix

import (
	"context"

	"casework/internal/agent"
	"casework/internal/cases"
	"casework/internal/guard"
	"casework/internal/prompt"
	"casework/internal/proof"
	"casework/internal/report"
	"casework/internal/turn"
)

// Prove runs the agent's test without the fix and with it, and then the repository's own checks.
func (s *Steps) Prove(ctx context.Context, c *cases.Case) (cases.Event, error) {
	change := c.Fix.Current()
	site, err := s.site(ctx, c, change.Base.Repo)
	if err != nil {
		return nil, err
	}
	result, err := site.prove(ctx, proof.Claim{
		Base: change.Base.Commit, SetupAt: change.SetupAt, Commit: change.Commit,
		TestFiles: change.Edit.TestFiles, TestCommand: change.Edit.TestCommand, NeedRed: true,
	})
	return cases.Proved{Result: result}, err
}

// DiffReview shows the change and its proof to a reviewer, in a fresh conversation.
func (s *Steps) DiffReview(ctx context.Context, c *cases.Case) (cases.Event, error) {
	change := c.Fix.Current()
	site, err := s.site(ctx, c, change.Base.Repo)
	if err != nil {
		return nil, err
	}
	view, err := s.enter(ctx, c, site, change.SetupAt, change.Commit)
	if err != nil {
		return nil, err
	}
	diff, err := site.Clone.Patch(ctx, change.Base.Commit, change.Commit)
	if err != nil {
		return nil, err
	}
	changes, err := site.Clone.Changes(ctx, change.Base.Commit, change.Commit)
	if err != nil {
		return nil, err
	}
	reply, err := turn.Ask[report.DiffReview](ctx, s.Runner, c, turn.Turn{
		Role: agent.DiffReviewer,
		Brief: prompt.DiffReview{
			Scene: view.Scene, Repo: site.Name, OneOfSeveral: len(c.Fix.Changes) > 1, Task: c.Fix.Task, Plan: *c.Fix.Design,
			Edit: *change.Edit, Diff: diff, Weakened: guard.WeakenedTests(changes), Red: change.Proof.Red, Green: change.Proof.Green,
		},
		Access: agent.ReadFiles, Dirs: view.Dirs, Tools: view.Tools, Time: s.Config.Implementation.Time,
	}, nil)
	return cases.DiffReviewed{Review: reply.Answer}, err
}

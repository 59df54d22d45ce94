package fix

import (
	"context"
	"errors"
	"os"

	"casework/internal/cases"
	"casework/internal/git"
)

// An edit can take half an hour. When a limit or the agent's service cuts one short, what it had done is committed, and
// the next attempt starts from there. That commit is never pushed: only a finished edit goes to the checks.

// unfinishedFile is named for the commit that the edit began at, so a later draft never takes it for its own.
func unfinishedFile(c *cases.Case) string { return "unfinished/" + c.Fix.Current().Head() }

func (s *Steps) keepUnfinished(ctx context.Context, c *cases.Case, site *site) error {
	if ctx.Err() != nil { // whoever stopped the step is waiting
		return nil //nolint:nilerr // the step's own error says so
	}
	base := c.Fix.Current().Base.Commit
	commit, err := site.tree().Commit(ctx, base, "Unfinished", author(site.Settings))
	if errors.Is(err, git.ErrNoChange) {
		return nil
	} else if err != nil {
		return err
	}
	return s.Home.Case(c.ID).Write(unfinishedFile(c), commit)
}

// unfinished returns that commit, if this machine has one.
func (s *Steps) unfinished(ctx context.Context, c *cases.Case, site *site) string {
	commit, err := os.ReadFile(s.Home.Case(c.ID).Path(unfinishedFile(c)))
	if err != nil || !site.Clone.Has(ctx, string(commit)) {
		return ""
	}
	return string(commit)
}

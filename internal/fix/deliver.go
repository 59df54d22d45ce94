package fix

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"casework/internal/cases"
	"casework/internal/git"
	"casework/internal/home"
	"casework/internal/loop"
	"casework/internal/proof"
	"casework/internal/style"
	"casework/internal/text"
)

// Deliver writes MR.md, and puts each change on a new branch of its repository.
func (s *Steps) Deliver(ctx context.Context, c *cases.Case) (cases.Event, error) {
	branch := "casework/" + c.ID
	var pages []string
	for _, change := range c.Fix.Changes {
		pages = append(pages, "# "+style.Inert(text.Line(change.Edit.Title, 200))+"\n\n"+describe(c, change))
	}
	if err := s.Home.Case(c.ID).Write(home.MRFile, strings.Join(pages, "\n\n")); err != nil {
		return nil, err
	}
	for _, change := range c.Fix.Changes {
		site, err := s.site(ctx, c, change.Base.Repo)
		if err != nil {
			return nil, err
		}
		if err := site.Clone.Push(ctx, change.Commit, branch, ""); errors.Is(err, git.ErrStaleLease) {
			return nil, cases.Failed{
				Cause:  fmt.Sprintf("%s already has a branch %s, with other commits", site.Name, branch),
				Remedy: "rename or delete that branch, and retry the case",
			}
		} else if err != nil {
			return nil, site.Trouble(err)
		}
	}
	return cases.Delivered{Branch: branch}, nil
}

func describe(c *cases.Case, change *cases.Change) string {
	d := style.Description{Prose: change.Edit.Description, Changes: change.Edit.Changes, Command: change.Edit.TestCommand}
	if doubt := change.Doubt(); doubt != "" {
		d.NotProven = strings.ToUpper(doubt[:1]) + doubt[1:] + "."
	} else {
		d.Proven = true
	}
	if p := change.Proof; p != nil {
		d.Red, d.Green = shown(p.Red), shown(p.Green)
		for _, check := range p.Verify {
			d.Verify = append(d.Verify, style.Verification{Command: check.Command, Passed: !check.Failed(), FailsOnBase: check.BaseFailsToo()})
		}
	}
	if inv := c.Investigation; inv != nil && inv.Loop.Exit != loop.Complete {
		d.Incomplete = fmt.Sprintf("It ended as %s. %s", inv.Loop.Exit, inv.Loop.Why)
	}
	if len(c.Fix.Changes) > 1 {
		for _, other := range c.Fix.Changes {
			d.Related = append(d.Related, style.Related{Repo: other.Base.Repo, This: other == change})
		}
	}
	return style.Describe(d)
}

func shown(run *proof.Run) *style.Run {
	if run == nil {
		return nil
	}
	return &style.Run{Passed: !run.Failed(), Output: run.Output}
}

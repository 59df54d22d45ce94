package investigate

import (
	"context"

	"casework/internal/cases"
	"casework/internal/home"
	"casework/internal/writeup"
)

// WriteUp writes ANALYSIS.md and TASK.md, whatever the exit.
func (s *Steps) WriteUp(_ context.Context, c *cases.Case) (cases.Event, error) {
	folder, findings := s.Home.Case(c.ID), Findings(c)
	if err := folder.Write(home.AnalysisFile, writeup.Analysis(findings)); err != nil {
		return nil, err
	}
	digest, err := folder.Replace(home.TaskFile, writeup.Task(findings), c.TaskDigest)
	return cases.WrittenUp{TaskDigest: digest}, err
}

// Findings returns a case's investigation in the form that is written up.
func Findings(c *cases.Case) writeup.Input {
	inv := c.Investigation
	in := writeup.Input{Case: c.ID, Title: c.Title, Result: inv.Result, Reviews: inv.Reviews, State: inv.Loop, CostUSD: c.CostUSD}
	if inv.Slate != nil {
		in.Slate = *inv.Slate
	}
	for _, r := range c.Repos {
		in.Repos = append(in.Repos, writeup.Repo{Name: r.Name, Ref: r.Ref, Commit: r.Commit})
	}
	return in
}

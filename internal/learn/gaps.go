// Package learn turns what went wrong in cases into proposals. Nothing here applies itself: a proposal is a task of its
// own on the team's repository, which is planned, checked, pushed and shepherded like any fix, and a person merges it.
//
// The first loop takes one case's gaps to one proposal. The second counts failure modes over many cases.
package learn

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"casework/internal/agent"
	"casework/internal/cases"
	"casework/internal/engine"
	"casework/internal/home"
	"casework/internal/ledger"
	"casework/internal/prompt"
	"casework/internal/recall"
	"casework/internal/report"
	"casework/internal/store"
	"casework/internal/style"
	"casework/internal/talk"
	"casework/internal/turn"
	"casework/internal/workspace"
)

// Steps has a method for each step, and for each pass over many cases.
type Steps struct {
	*turn.Runner
	Workspace *workspace.Workspace
	Engine    *engine.Engine
	Measure   Measure
}

// proposed lists, for a project, the gaps that some proposal has taken up.
func proposed(project string) store.Setting[[]proposedGap] {
	return store.Setting[[]proposedGap]("proposed/" + project)
}

type proposedGap struct {
	Gap report.Gap
	By  string // the proposal's case
}

func alike(a, b report.Gap, likeness float64) bool {
	return recall.Likeness(a.Summary+" "+a.Remedy, b.Summary+" "+b.Remedy) >= likeness
}

const sameGap = 0.6

// FindGaps has the agent compare a case's first analysis with what came out later. A gap counts only if its citation is
// in the case's record.
func (s *Steps) FindGaps(ctx context.Context, c *cases.Case) (cases.Event, error) {
	folder := s.Home.Case(c.ID)
	if err := folder.WriteJSON("retrospective.json", Retrospective(c)); err != nil {
		return nil, err
	}
	record, err := s.record(ctx, c)
	if err != nil {
		return nil, err
	}
	brief := prompt.FindGaps{Record: record}
	if brief.SOP, err = workspace.Document(s.Workspace.Team(c.Project).SOP, prompt.DefaultSOP); err != nil {
		return nil, err
	}
	for _, gap := range c.Learning.Gaps {
		brief.Proposed = append(brief.Proposed, gap.Summary)
	}
	reply, err := turn.Ask[report.Gaps](ctx, s.Runner, c, turn.Turn{Role: agent.GapAnalyzer, Brief: brief, Time: s.Config.FollowUp.Time}, nil)
	if err != nil {
		return nil, err
	}

	seen := ledger.New()
	for _, part := range record {
		seen.Add(ledger.Entry{Origin: ledger.Tool, Call: agent.Call{Tool: agent.ToolRead, Path: "/record/" + part.Name, Output: part.Text}})
	}
	done := cases.GapsFound{Gaps: slices.Clone(c.Learning.Gaps)}
	page := fmt.Sprintf("# Gap report %d of %s\n", c.Learning.Reports+1, c.ID)
	for _, gap := range reply.Answer.Gaps {
		fate := "verified"
		switch {
		case !seen.Check(report.Evidence{Kind: report.Doc, Source: gap.Source, Quote: gap.Quote}).Verified:
			fate = "dropped: the quote is not in the record"
			done.Dropped++
		case !slices.ContainsFunc(done.Gaps, func(g report.Gap) bool { return alike(g, gap, sameGap) }):
			done.Gaps = append(done.Gaps, gap)
		}
		page += fmt.Sprintf("\n## %s, %d%%, %s\n\n%s\n", gap.Category, gap.Confidence, fate, spell(gap))
	}
	if len(reply.Answer.Gaps) == 0 {
		page += "\nNo new gaps.\n"
	}
	return done, folder.Write(fmt.Sprintf("gap_report_%d.md", c.Learning.Reports+1), style.Inert(page))
}

func spell(gap report.Gap) string {
	return fmt.Sprintf("%s\n\nRemedy: %s\n\nFrom %s: %q", gap.Summary, gap.Remedy, gap.Source, gap.Quote)
}

// record returns what can be cited of a case. Its analysis is the first one, before any follow-up corrected it.
func (s *Steps) record(ctx context.Context, c *cases.Case) ([]prompt.Guide, error) {
	folder := s.Home.Case(c.ID)
	scene, err := s.Workspace.Scene(c)
	if err != nil {
		return nil, err
	}
	record := append([]prompt.Guide{{Name: "ticket.txt", Text: scene.Ticket}},
		talk.Documents(folder, slices.Concat([]string{home.AnalysisFile, home.MRFile}, talk.TranscriptFiles(c, 0))...)...)
	if older, _ := filepath.Glob(folder.Path("history", "*-"+home.AnalysisFile)); len(older) > 0 {
		record[1].Text = talk.Documents(folder, filepath.Join("history", filepath.Base(older[0])))[0].Text
	}
	notices, err := s.Store.Notices(ctx, c.ID, 0)
	var story strings.Builder
	for _, notice := range notices {
		story.WriteString(notice.Text + "\n")
	}
	return append(record, prompt.Guide{Name: "story.txt", Text: story.String()}), err
}

// Finalize turns the gaps that are sure and new into one proposal.
func (s *Steps) Finalize(ctx context.Context, c *cases.Case) (cases.Event, error) {
	if c.Learning.Unseen {
		return cases.Finalized{Unread: true}, nil
	}
	id := proposalID(c.ID)
	gaps := slices.DeleteFunc(slices.Clone(c.Learning.Gaps), func(g report.Gap) bool { return g.Confidence < s.Config.SelfImprove.Confidence })
	gaps, err := s.claim(ctx, proposed(c.Project), id, gaps, sameGap)
	if len(gaps) == 0 || err != nil {
		return cases.Finalized{}, err
	}
	return cases.Finalized{Proposal: id}, s.propose(ctx, proposal{
		id: id, project: c.Project, from: c.ID, requested: c.Learning.Asked, title: "Close the gaps of the case " + c.ID, gaps: gaps,
	})
}

// claim returns those of gaps that no other proposal has, and records them as this one's.
func (s *Steps) claim(ctx context.Context, list store.Setting[[]proposedGap], by string, gaps []report.Gap, likeness float64) (claimed []report.Gap, err error) {
	err = s.Store.Tx(ctx, func(tx store.Tx) error {
		taken, err := list.GetTx(ctx, tx)
		if err != nil {
			return err
		}
		taken = slices.DeleteFunc(taken, func(p proposedGap) bool { return p.By == by }) // by an earlier attempt
		claimed = slices.DeleteFunc(slices.Clone(gaps), func(g report.Gap) bool {
			return slices.ContainsFunc(taken, func(p proposedGap) bool { return alike(p.Gap, g, likeness) })
		})
		for _, gap := range claimed {
			taken = append(taken, proposedGap{gap, by})
		}
		return list.SetTx(ctx, tx, taken)
	})
	return claimed, err
}

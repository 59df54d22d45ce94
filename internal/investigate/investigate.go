// Package investigate runs the steps of an investigation: the kickoff, its rounds, their reviews and the write-up.
// What follows each step is for the packages loop and cases to decide.
package investigate

import (
	"context"
	"sync"

	"casework/internal/agent"
	"casework/internal/cases"
	"casework/internal/gate"
	"casework/internal/home"
	"casework/internal/ledger"
	"casework/internal/loop"
	"casework/internal/prompt"
	"casework/internal/recall"
	"casework/internal/report"
	"casework/internal/turn"
	"casework/internal/workspace"
)

// Steps has a method for each step.
type Steps struct {
	*turn.Runner
	Workspace *workspace.Workspace
	Recall    *recall.Index

	ledgers sync.Map // by case: *loaded
}

func (s *Steps) pipeline() loop.Pipeline { return loop.Investigation(s.Config.Investigation) }

func (s *Steps) view(ctx context.Context, c *cases.Case) (workspace.View, error) {
	view, err := s.Workspace.View(ctx, c, workspace.Pins(c))
	view.Tools = append(view.Tools, s.searchTool(c))
	return view, err
}

func (s *Steps) sop(c *cases.Case) (string, error) {
	return workspace.Document(s.Workspace.Team(c.Project).SOP, prompt.DefaultSOP)
}

// Round has the agent investigate, and the gates judge its report.
func (s *Steps) Round(ctx context.Context, c *cases.Case) (cases.Event, error) {
	inv := c.Investigation
	book, err := s.takeLedger(c)
	if err != nil {
		return nil, err
	}
	view, err := s.view(ctx, c)
	if err != nil {
		return nil, err
	}
	brief, err := s.brief(c, view.Scene)
	if err != nil {
		return nil, err
	}
	reply, err := turn.Ask[report.Report](ctx, s.Runner, c, turn.Turn{
		Role: agent.Investigator, Brief: brief, Access: agent.ReadFiles, Dirs: view.Dirs, Tools: view.Tools,
		Time: loop.Remaining(inv.Loop, s.pipeline()), Thread: "investigation", Resume: inv.Conversation,
	}, nil)
	if err != nil {
		return nil, err
	}

	seen := reply.Seen
	for _, call := range view.Down {
		seen = append(seen, ledger.Entry{Call: call, Origin: ledger.Tool})
	}
	for _, r := range c.Replies {
		seen = append(seen, ticketEntry(r.Text))
	}
	page, err := s.writePage(c, seen)
	if err != nil {
		return nil, err
	}
	book.add(page, seen)
	s.keepLedger(c.ID, book)

	input := gate.Input{Report: reply.Answer, Previous: inv.Result, Slate: *inv.Slate, Ledger: book.Ledger, Config: s.Config.Gates}
	input.Down = gate.DownServers(seen, s.Config.Projects[c.Project])
	for _, tool := range view.Tools {
		input.Tools = append(input.Tools, tool.Name)
	}
	return cases.RoundDone{
		Result: gate.Evaluate(gate.Investigation, input),
		Ledger: page, Tools: input.Tools, Conversation: reply.Conversation, Heard: len(c.Replies), Took: reply.Took,
	}, nil
}

func (s *Steps) brief(c *cases.Case, scene prompt.Scene) (prompt.Brief, error) {
	inv := c.Investigation
	if inv.Conversation != "" {
		return prompt.NextRound(scene, inv.Inquiry, s.Config.Investigation), nil
	}
	sop, err := s.sop(c)
	if err != nil {
		return nil, err
	}
	var leads []prompt.Lead
	if err := s.Home.Case(c.ID).ReadJSON(leadsFile, &leads); err != nil {
		return nil, err
	}
	snapshot, err := workspace.Document(s.Home.Case(c.ID).Path(home.SnapshotFile), "")
	return prompt.Investigate{
		Scene: scene, SOP: sop, Snapshot: snapshot, Leads: leads, Slate: *inv.Slate,
		Gates: s.Config.Gates,
	}, err
}

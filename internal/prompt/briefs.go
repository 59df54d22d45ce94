package prompt

import (
	"casework/internal/cases"
	"casework/internal/config"
	"casework/internal/proof"
	"casework/internal/report"
)

// A Scene is what an agent has before it.
type Scene struct {
	Ticket          string
	Attachments     []File
	MoreAttachments int // than are listed
	Repos           []Repo
	Down            []string // tool servers that cannot be reached, each with the cause
	Replies         []cases.Reply
}

// A File is an attachment.
type File struct{ Path, Size string }

// A Repo is a repository at a commit, in a folder.
type Repo struct {
	Name, Dir, Commit string
	Guides            []Guide
}

// A Guide is a repository's own advice to agents, such as its AGENTS.md.
type Guide struct{ Name, Text string }

// System is added to the agent's system prompt, for every role.
type System struct{}

// Hypotheses asks for the slate.
type Hypotheses struct {
	Scene
	SOP string
}

// Investigate opens an investigation.
type Investigate struct {
	Scene
	SOP, Snapshot string
	Slate         report.Slate
	Gates         config.Gates
	Threshold     int
}

// Continue opens each later round of an investigation or a plan.
type Continue struct {
	Scene
	Notes, Pinned     []string
	Round, RoundsLeft int
}

// NextRound returns the brief for the round that an inquiry has come to. It holds only what is new, since the
// conversation has the rest.
func NextRound(scene Scene, inquiry cases.Inquiry, limits config.Loop) Continue {
	if len(scene.Replies) == 0 {
		scene.Attachments = nil // new ones come with a reply
	}
	return Continue{
		Scene: scene, Notes: inquiry.Loop.Notes, Pinned: inquiry.Result.Pinned,
		Round: inquiry.Loop.Rounds + 1, RoundsLeft: limits.Rounds - inquiry.Loop.Used.Rounds - 1,
	}
}

// Review asks for the adversarial review of an analysis.
type Review struct {
	Scene
	Slate      report.Slate
	Report     report.Report
	Excerpts   []Excerpt
	Dropped    []string
	Dimensions []report.Dimension
}

// An Excerpt is the passage in which a citation was found.
type Excerpt struct{ ID, Source, Text string }

// RedTeam asks for a second opinion.
type RedTeam struct{ Ticket, Conclusion string }

// Plan opens a task analysis.
type Plan struct {
	Scene
	Task      string
	Gates     config.Gates
	Threshold int
}

// PlanReview asks for the review of a plan.
type PlanReview struct {
	Scene
	Task       string
	Plan       report.Design
	Dimensions []report.Dimension
}

// Implement asks for the change to one repository.
type Implement struct {
	Scene
	Repo, Task, Style string
	Plan              report.Design
	Verify            []string
}

// Revise sends a change back.
type Revise struct {
	Feedback string
	Replies  []cases.Reply
}

// DiffReview asks for the review of a change.
type DiffReview struct {
	Scene
	Repo, Task, Diff string
	OneOfSeveral     bool
	Plan             report.Design
	Edit             report.Edit
	Weakened         []string
	Red, Green       *proof.Run
}

// Repair asks again for an answer that could not be used.
type Repair struct{ Problem string }

func (System) template() string      { return "system" }
func (Hypotheses) template() string  { return "hypotheses" }
func (Investigate) template() string { return "investigate" }
func (Continue) template() string    { return "continue" }
func (Review) template() string      { return "review" }
func (RedTeam) template() string     { return "red_team" }
func (Plan) template() string        { return "plan" }
func (PlanReview) template() string  { return "plan_review" }
func (Implement) template() string   { return "implement" }
func (Revise) template() string      { return "revise" }
func (DiffReview) template() string  { return "diff_review" }
func (Repair) template() string      { return "repair" }

package cases

import (
	"fmt"
	"slices"
	"strings"

	"casework/internal/loop"
	"casework/internal/report"
)

// A Fix is the work from an approval to a branch: one plan, and then a change for each repository that it names.
type Fix struct {
	Approved bool     `json:"approved"`
	Task     string   `json:"task,omitempty"`   // TASK.md as it was approved
	Verify   []string `json:"verify,omitempty"` // the operator's, in place of the repositories' own

	Bases    []Base         `json:"bases,omitempty"`
	Planning Inquiry        `json:"planning"`
	Design   *report.Design `json:"design,omitempty"`

	Changes []*Change `json:"changes,omitempty"` // in the order in which they must merge
	Branch  string    `json:"branch,omitempty"`  // once delivered
}

// A Base is where a repository's change starts from.
type Base struct {
	Repo   string `json:"repo"`
	Target string `json:"target"` // the branch
	Commit string `json:"commit"`
}

// Current returns the first change that is not ready, or nil.
func (f *Fix) Current() *Change {
	if i := slices.IndexFunc(f.Changes, func(c *Change) bool { return !c.Ready }); i >= 0 {
		return f.Changes[i]
	}
	return nil
}

// Change returns the change to a repository, or nil.
func (f *Fix) Change(repo string) *Change {
	if i := slices.IndexFunc(f.Changes, func(c *Change) bool { return c.Base.Repo == repo }); i >= 0 {
		return f.Changes[i]
	}
	return nil
}

// Proven reports whether every change is.
func (f *Fix) Proven() bool {
	return len(f.Changes) > 0 && !slices.ContainsFunc(f.Changes, func(c *Change) bool { return c.Doubt() != "" })
}

// Touched returns the bases that a design changes, in its order. With several, each path starts with a repository.
func (f *Fix) Touched(design report.Design) ([]Base, error) {
	if len(f.Bases) == 1 {
		return f.Bases, nil
	}
	var touched []Base
	for _, file := range design.Files {
		name, _, _ := strings.Cut(file, "/")
		i := slices.IndexFunc(f.Bases, func(b Base) bool { return b.Repo == name })
		if i < 0 {
			return nil, fmt.Errorf("the path %q does not start with the name of a repository, as %s/… does", file, f.Bases[0].Repo)
		}
		if !slices.Contains(touched, f.Bases[i]) {
			touched = append(touched, f.Bases[i])
		}
	}
	return touched, nil
}

func (m *move) approve(e Approved, kind QuestionKind) {
	if kind == AskTask {
		m.Fix = &Fix{}
	}
	f := m.Fix
	if kind == AskTask || !f.Approved {
		f.Approved, f.Task = true, e.Task
	}
	if len(e.Verify) > 0 {
		f.Verify = e.Verify
	}
	switch change := f.Current(); {
	case kind == AskTask:
		m.work(Planning, Prepare)
	case change == nil && len(f.Changes) == 0:
		m.implement()
	case kind == AskSetup:
		change.SetupAt = change.Commit
		m.work(Implementing, Prove)
	case kind == AskProtected:
		change.Allowed = change.Protected
		m.finish(change)
	default:
		change.Overruled = change.Fault
		m.finish(change)
	}
}

func (m *move) renewFix() {
	f := m.Fix
	if change := f.Current(); change != nil {
		change.Retries, change.Excused = 0, false
		m.work(Implementing, change.resumeAt(len(m.Replies) > 0))
		return
	}
	f.Planning.Loop = loop.Renew(f.Planning.Loop)
	m.work(Planning, Plan)
}

// Prepared is the result of Prepare.
type Prepared struct{ Bases []Base }

func (e Prepared) apply(m *move) error {
	m.Fix.Bases = e.Bases
	for _, b := range e.Bases {
		m.tell(Progress, "Planning the change to %s, on %s at %.10s.", b.Repo, b.Target, b.Commit)
	}
	m.run(Plan)
	return nil
}

// PlanWritten is the result of WritePlan.
type PlanWritten struct {
	Version    string // of the design; empty if there is none to carry out
	TaskDigest string // if it wrote TASK.md
}

func (e PlanWritten) apply(m *move) error {
	if e.TaskDigest != "" {
		m.TaskDigest = e.TaskDigest
	}
	switch state := m.Fix.Planning.Loop; {
	case state.Exit != loop.Complete:
		text := "The planning ended as " + string(state.Exit) + ". " + state.Why
		m.ask(NeedsOperator, Question{Kind: AskStuck, Text: text, Version: e.Version, Exit: state.Exit})
	case !m.Fix.Approved:
		m.ask(AwaitingApproval, Question{Kind: AskPlan, Text: "The plan is ready, and waits for approval.", Version: e.Version})
	default:
		m.implement()
	}
	return nil
}

func (m *move) implement() {
	touched, _ := m.Fix.Touched(*m.Fix.Design) // a design that fails this is never committed
	for _, base := range touched {
		m.Fix.Changes = append(m.Fix.Changes, &Change{Base: base, SetupAt: base.Commit})
	}
	m.work(Implementing, Edit)
}

// Delivered is the result of Deliver.
type Delivered struct{ Branch string }

func (e Delivered) apply(m *move) error {
	m.Fix.Branch, m.State = e.Branch, Fixed
	for _, change := range m.Fix.Changes {
		m.tell(News, "The fix to %s is on the branch %s. %s", change.Base.Repo, e.Branch, change.Verdict())
	}
	m.run(Tidy)
	return nil
}

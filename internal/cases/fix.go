package cases

import (
	"fmt"
	"slices"
	"strings"

	"casework/internal/forge"
	"casework/internal/loop"
	"casework/internal/report"
	"casework/internal/shepherd"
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
	Branch  string    `json:"branch,omitempty"`  // the first change's, once delivered
	Tidied  bool      `json:"tidied,omitempty"`  // its worktrees are gone

	// An improvement is measured on a suite before it is proposed.
	Measured    bool   `json:"measured,omitempty"`
	Measurement string `json:"measurement,omitempty"`
}

func (f *Fix) untidy() bool { return f != nil && len(f.Changes) > 0 && !f.Tidied }

// A Change is the fix in one repository: its first commit, and then its merge request.
type Change struct {
	Draft
	Push   *Push            `json:"push,omitempty"`   // under way
	Pushed string           `json:"pushed,omitempty"` // the commit that casework last pushed
	MR     *shepherd.Record `json:"mr,omitempty"`
	Duty   *Duty            `json:"duty,omitempty"`
	// LastFailure is why the last repair of CI did not pass casework's own checks.
	LastFailure string `json:"last_failure,omitempty"`
}

// Commits returns those that the work on the change, which may be nil, goes on from. Some may be "".
func (c *Change) Commits() (commits []string) {
	if c == nil {
		return nil
	}
	if c.Pushed == "" {
		commits = append(commits, c.SetupAt, c.Commit)
	}
	if c.Duty != nil && c.Duty.Draft != nil {
		commits = append(commits, c.Duty.Draft.SetupAt, c.Duty.Draft.Commit)
	}
	if c.Push != nil {
		commits = append(commits, c.Push.From, c.Push.Tip)
	}
	return commits
}

// Name returns how people refer to the change's merge request.
func (c *Change) Name() string { return fmt.Sprintf("%s!%d", c.Base.Repo, c.MR.Number) }

// A Base is where a repository's change starts from.
type Base struct {
	Repo   string `json:"repo"`
	Target string `json:"target"` // the branch
	Commit string `json:"commit"`
	Branch string `json:"branch"` // casework's own
	// Forge and Path say where its merge request opens. Without them the result is the branch.
	Forge     string `json:"forge,omitempty"`
	Path      string `json:"path,omitempty"`
	ProofInCI bool   `json:"proof_in_ci,omitempty"`
}

// Active returns the change that is being worked on, or nil.
func (f *Fix) Active() *Change {
	if i := slices.IndexFunc(f.Changes, func(c *Change) bool { return !c.Ready || c.Push != nil || c.Duty != nil }); i >= 0 {
		return f.Changes[i]
	}
	return nil
}

// Current returns the commit that is in the making, or nil.
func (f *Fix) Current() *Draft {
	switch c := f.Active(); {
	case c == nil || c.Push != nil:
		return nil
	case c.Duty != nil:
		return c.Duty.Draft
	default:
		return &c.Draft
	}
}

// Base returns where the change to a repository starts, or nil if that is not settled. f may be nil.
func (f *Fix) Base(repo string) *Base {
	if f != nil {
		if i := slices.IndexFunc(f.Bases, func(b Base) bool { return b.Repo == repo }); i >= 0 {
			return &f.Bases[i]
		}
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
		// The deeds go first, and then the fix; see wishes.
		m.queueDeeds(isDeed)
		if m.State, m.Question = Answered, nil; m.changesCode() {
			m.State, m.Fix = Planning, &Fix{Approved: true, Task: e.Task, Verify: e.Verify}
		}
		if m.Step.Kind != Act {
			m.run("")
		}
		return
	}
	f := m.Fix
	if !f.Approved {
		f.Approved, f.Task = true, e.Task
	}
	if len(e.Verify) > 0 {
		f.Verify = e.Verify
	}
	switch draft := f.Current(); {
	case len(f.Changes) == 0:
		m.implement()
	case kind == AskSetup:
		draft.SetupAt = draft.Commit
		m.build(Prove)
	case kind == AskProtected:
		draft.Allowed = draft.Protected
		m.finish(draft)
	default:
		draft.Overruled = draft.Fault
		m.finish(draft)
	}
}

func (m *move) renewFix() {
	f := m.Fix
	switch draft := f.Current(); {
	case draft != nil:
		draft.Retries, draft.Excused = 0, false
		m.build(draft.resumeAt(len(m.Replies) > 0))
	case len(f.Changes) > 0: // a push
		m.deliver()
	default:
		f.Planning.Loop = loop.Renew(f.Planning.Loop)
		m.work(Planning, Plan)
	}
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
	case m.unheard() && state.Exit != loop.Complete: // it came while the file was written
		m.renew()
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
		m.Fix.Changes = append(m.Fix.Changes, &Change{Draft: Draft{Base: base, SetupAt: base.Commit}})
	}
	m.work(Implementing, Edit)
}

// Delivered is the result of Deliver.
type Delivered struct{ MRs map[string]forge.Opened } // by repository; none without a forge

func (e Delivered) apply(m *move) error {
	m.Fix.Branch, m.State, m.Learning.Active = m.Fix.Changes[0].Base.Branch, Fixed, m.Now
	for _, c := range m.Fix.Changes {
		opened, ok := e.MRs[c.Base.Repo]
		if !ok {
			m.tell(News, "The fix to %s is on the branch %s. %s", c.Base.Repo, c.Base.Branch, c.Verdict())
			continue
		}
		opened.State = forge.Open // if it has ended already, the first look tells of that
		c.MR = &shepherd.Record{Ref: opened.Ref, Head: c.Pushed, HeadSince: m.Now, Draft: c.Base.ProofInCI}
		m.State, m.Requested = InReview, false
		m.Watch.Hints++
		m.tell(News, "%s", strings.Join(append([]string{"Opened " + c.Name() + ".", c.Verdict()}, opened.Warnings...), " ")).URL = opened.URL
	}
	return nil
}

// Tidied is the result of Tidy.
type Tidied struct{}

func (Tidied) apply(m *move) error {
	m.Fix.Tidied = true
	return nil
}

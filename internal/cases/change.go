package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"casework/internal/loop"
	"casework/internal/proof"
	"casework/internal/report"
)

// A Change is the fix in one repository: edited, proved and reviewed until it is ready.
type Change struct {
	Base Base `json:"base"`
	// SetupAt is the commit whose manifests may be given the network: the base, or one that an operator agreed to.
	SetupAt string `json:"setup_at"`
	// Commit is the agent's work so far, as one commit on the base.
	Commit       string       `json:"commit,omitempty"`
	Edit         *report.Edit `json:"edit,omitempty"`
	Conversation string       `json:"conversation,omitempty"`

	Refused   bool               `json:"refused,omitempty"`   // the guards refuse Commit, and nobody can overrule them
	Manifests []string           `json:"manifests,omitempty"` // that differ from those at SetupAt
	Protected []string           `json:"protected,omitempty"` // paths in Commit that need an operator's yes
	Allowed   []string           `json:"allowed,omitempty"`   // and those that have it, for this Commit
	Proof     *proof.Result      `json:"proof,omitempty"`
	Review    *report.DiffReview `json:"review,omitempty"`

	// Fault says in a sentence why Commit cannot go out, and Feedback tells the agent in full.
	Fault    string `json:"fault,omitempty"`
	Feedback string `json:"feedback,omitempty"`
	Retries  int    `json:"retries,omitempty"`
	Restyled bool   `json:"restyled,omitempty"` // the one rewrite for style is used
	Excused  bool   `json:"excused,omitempty"`  // so is the one free return for a test that cannot start

	Overruled string `json:"overruled,omitempty"` // the Fault that an operator let pass
	Ready     bool   `json:"ready,omitempty"`
}

// Head returns the commit that work on the change goes on from.
func (c *Change) Head() string { return cmp.Or(c.Commit, c.Base.Commit) }

// Doubt says why the change is not proven, as a clause. It is empty if the change is proven.
func (c *Change) Doubt() string {
	switch {
	case c.Overruled != "":
		return "an operator let it go on after a failed check (" + strings.TrimSuffix(c.Overruled, ".") + ")"
	case c.Proof == nil || c.Review == nil:
		return "it has not been checked"
	case c.Edit.TestCommand == "":
		return "it has no test (" + strings.TrimSuffix(c.Edit.NoTestReason, ".") + ")"
	case !c.Proof.RedGreen():
		return c.Proof.Doubt()
	case !c.Review.RedShowsSymptom:
		return "the reviewer found that the test did not fail with the reported symptom"
	}
	return ""
}

// Verdict says in a sentence whether the change is proven.
func (c *Change) Verdict() string {
	if doubt := c.Doubt(); doubt != "" {
		return "It is not proven: " + doubt + "."
	}
	return "It is proven: its test failed before the change and passes after it."
}

// resumeAt returns the step with which a stopped change goes on.
func (c *Change) resumeAt(withNote bool) StepKind {
	switch {
	case withNote || c.Commit == "":
		return Edit
	case c.Proof != nil && c.Proof.Outcome == proof.CannotStart: // the operator may have mended the set-up
		return Prove
	case c.Proof != nil && c.Feedback == "":
		return DiffReview
	}
	return Edit
}

// Edited is the result of Edit.
type Edited struct {
	Edit         report.Edit
	Commit       string // empty if no file changed
	Conversation string
	Heard        int
	Refusals     []string
	StyleFaults  []string
	Manifests    []string
	Protected    []string
}

func (e Edited) apply(m *move) error {
	m.heard(e.Heard)
	c := m.Fix.Current()
	c.Edit, c.Commit, c.Conversation = &e.Edit, e.Commit, e.Conversation
	c.Refused, c.Manifests, c.Protected, c.Allowed = len(e.Refusals) > 0, e.Manifests, e.Protected, nil
	c.Proof, c.Review, c.Fault, c.Feedback, c.Overruled = nil, nil, "", "", ""
	switch {
	case e.Commit == "":
		m.sendBack(c, "The agent changed no file.", "No file differs from the base. Make the change in your working folder.")
	case c.Refused:
		m.sendBack(c, "The push guards refuse the change: "+strings.Join(e.Refusals, "; ")+".",
			"casework will not push this:\n"+bullets(e.Refusals))
	case len(e.StyleFaults) > 0 && !c.Restyled:
		c.Restyled, c.Feedback = true, "The code can stay as it is. The wording breaks the team's style:\n"+bullets(e.StyleFaults)
		m.tell(Caught, "The description breaks the style: %s", strings.Join(e.StyleFaults, " "))
		m.run(Edit)
	case len(c.Manifests) > 0:
		m.ask(NeedsOperator, Question{Kind: AskSetup, Version: c.version(AskSetup), Text: fmt.Sprintf(
			"The change to %s edits %s. To test it, the setup commands must run on it, with the network.",
			c.Base.Repo, strings.Join(c.Manifests, ", "))})
	default:
		m.tell(Progress, "Edited %s: %s", c.Base.Repo, e.Edit.Title)
		if len(e.StyleFaults) > 0 {
			m.tell(Caught, "After a rewrite, the description still breaks the style: %s", strings.Join(e.StyleFaults, " "))
		}
		m.run(Prove)
	}
	return nil
}

func bullets(items []string) string { return "- " + strings.Join(items, "\n- ") }

// version binds an answer to one question about one commit.
func (c *Change) version(kind QuestionKind) string { return fmt.Sprintf("%s-%.10s", kind, c.Commit) }

// sendBack returns a change to the agent, or when the retries are spent, to the operator.
func (m *move) sendBack(c *Change, fault, feedback string) {
	c.Fault, c.Feedback = fault, feedback
	if c.Retries >= m.Config.Implementation.Retries {
		m.stuck(c, fmt.Sprintf("The change to %s is not ready after %s. %s", c.Base.Repo, count(c.Retries+1, "attempt"), fault), "")
		return
	}
	c.Retries++
	m.tell(Caught, "%s", fault)
	m.run(Edit)
}

func (m *move) stuck(c *Change, text string, exit loop.Exit) {
	q := Question{Kind: AskStuck, Text: text, Exit: exit}
	if c.Commit != "" && !c.Refused {
		q.Version = c.version(AskStuck)
	}
	m.ask(NeedsOperator, q)
}

func (m *move) implementationCutShort(exit loop.Exit) {
	c, why := m.Fix.Current(), "The agent ran out of time."
	if exit == loop.Budget {
		why = fmt.Sprintf("The case has spent its budget of $%.2f.", m.Config.Limits.CaseUSD)
	}
	c.Fault = cmp.Or(c.Fault, why)
	m.stuck(c, fmt.Sprintf("The change to %s is not ready. %s", c.Base.Repo, why), exit)
}

// Proved is the result of Prove.
type Proved struct{ Result proof.Result }

func (e Proved) apply(m *move) error {
	c, r := m.Fix.Current(), e.Result
	c.Proof, c.Fault, c.Feedback = &r, "", ""
	m.tellProof(r)
	switch {
	case r.Outcome == proof.Passed:
		m.run(DiffReview)
	case r.Outcome != proof.CannotStart:
		m.sendBack(c, proofFault(r), r.Feedback())
	case !c.Excused:
		c.Excused, c.Fault, c.Feedback = true, proofFault(r), r.Feedback()
		m.tell(Caught, "%s", c.Fault)
		m.run(Edit)
	default:
		c.Fault, c.Feedback = proofFault(r), r.Feedback()
		m.stuck(c, c.Fault+" The repository may need `setup` or `services` in the configuration.", "")
	}
	return nil
}

func (m *move) tellProof(r proof.Result) {
	if r.Outcome != proof.CannotStart && r.Red != nil && r.Red.Failed() {
		m.tell(Passed, "Red: `%s` fails without the fix.", r.Red.Command)
	}
	if r.Green != nil && !r.Green.Failed() && r.Outcome != proof.NotRed {
		m.tell(Passed, "Green: `%s` passes with it.", r.Green.Command)
	}
	for _, check := range r.Verify {
		if !check.Failed() {
			m.tell(Passed, "Verified: `%s` passes.", check.Command)
		} else if check.BaseFailsToo() {
			m.tell(Caught, "`%s` fails, as it does without the change.", check.Command)
		}
	}
}

func proofFault(r proof.Result) string {
	switch r.Outcome {
	case proof.NotRed:
		return "The test passes without the fix, so it proves nothing."
	case proof.NotGreen:
		return "The test fails with the fix."
	case proof.VerifyFailed:
		return "The change breaks the repository's own checks."
	case proof.CannotStart:
		return "The test cannot start in the sandbox: " + strings.TrimSuffix(r.Reason, ".") + "."
	default:
		return "The test cannot be run as given: " + strings.TrimSuffix(r.Reason, ".") + "."
	}
}

// DiffReviewed is the result of DiffReview.
type DiffReviewed struct{ Review report.DiffReview }

func (e DiffReviewed) apply(m *move) error {
	c, r := m.Fix.Current(), e.Review
	c.Review, c.Fault = &r, ""
	notes := strings.Join(r.Notes, " ")
	switch {
	case r.Decision != report.Approve:
		m.sendBack(c, strings.TrimSpace("The reviewer rejected the diff. "+notes), "A reviewer rejected it:\n"+bullets(r.Notes))
	case r.Confidence < m.Config.Implementation.Confidence:
		m.sendBack(c, strings.TrimSpace(fmt.Sprintf("The reviewer is only %d%% sure of the diff. %s", r.Confidence, notes)),
			"A reviewer was not sure enough of it. Make it plainer, or its test stronger:\n"+bullets(r.Notes))
	default:
		m.tell(Passed, "The reviewer approved the diff, at %d%%.", r.Confidence)
		m.finish(c)
	}
	return nil
}

// finish makes a checked change ready, and goes on to the next. Nothing is delivered until all are ready.
func (m *move) finish(c *Change) {
	switch {
	case len(m.Replies) > 0 && m.Replies[len(m.Replies)-1].Operator: // not yet heard
		m.work(Implementing, Edit)
	case !slices.Equal(c.Protected, c.Allowed):
		m.ask(NeedsOperator, Question{Kind: AskProtected, Version: c.version(AskProtected), Text: fmt.Sprintf(
			"The change to %s touches protected paths: %s.", c.Base.Repo, strings.Join(c.Protected, ", "))})
	default:
		c.Ready = true
		if m.Fix.Current() != nil {
			m.work(Implementing, Edit)
		} else {
			m.work(Implementing, Deliver)
		}
	}
}

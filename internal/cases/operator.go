package cases

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"casework/internal/loop"
)

// A Question is what a case waits for an operator to decide.
type Question struct {
	Kind QuestionKind `json:"kind"`
	Text string       `json:"text"`
	// Version names exactly what an approval would allow. It is empty if there is nothing to approve.
	Version string `json:"version,omitempty"`
	// Exit is set when a loop's limit, or the budget, ended the fix.
	Exit loop.Exit `json:"exit,omitempty"`
}

// A QuestionKind says what an approval would start.
type QuestionKind string

// The questions.
const (
	AskTask      QuestionKind = "task"      // carry out the investigation's actions
	AskPlan      QuestionKind = "plan"      // carry out a task's plan
	AskSetup     QuestionKind = "setup"     // fetch dependencies from manifests that the agent changed
	AskProtected QuestionKind = "protected" // change a protected path
	AskStuck     QuestionKind = "stuck"     // go on although a check failed
)

func (m *move) ask(state State, q Question) {
	if m.Improves != "" && q.Kind == AskStuck { // not worth anybody's night
		m.close(q.Text)
		m.tell(Progress, "The improvement is dropped. %s", q.Text)
		return
	}
	m.State, m.Question = state, &q
	m.tell(Asks, "%s", q.Text)
}

var (
	// ErrApproved means that someone answered first.
	ErrApproved = errors.New("the case is approved already")
	// ErrChanged means that an approval was for something other than what the case now asks.
	ErrChanged = errors.New("what the case asks has changed since it was shown")
)

// Opened starts a case: an investigation, or with Task a plan.
type Opened struct {
	ID, Project, Title string
	Repos              []Repo
	Origin             Origin
	Improves           string
	Requested          bool
	Task               bool
	Auto               bool     // a task goes on from its plan without asking
	Verify             []string // for a task, as in Approved
}

func (e Opened) apply(m *move) error {
	*m.Case = Case{
		ID: e.ID, Project: e.Project, Title: e.Title, Repos: e.Repos, Origin: e.Origin, Improves: e.Improves,
		Requested: e.Requested, Created: m.Now, Updated: m.Now,
	}
	if e.Task {
		m.Fix = &Fix{Approved: e.Auto, Verify: e.Verify}
		m.work(Planning, Prepare)
	} else {
		m.Investigation = &Investigation{}
		m.work(Investigating, Kickoff)
	}
	return nil
}

// Approved is an operator's yes to one version of the case's question.
type Approved struct {
	By      string
	Version string
	Task    string   // TASK.md as it stands, with the operator's edits
	Verify  []string // commands that must pass, in place of the repositories' own
	Anyway  bool     // needed to overrule a failed check
}

func (e Approved) apply(m *move) error {
	q := m.Question
	switch {
	case q == nil && m.Halt == nil && m.Fix != nil && m.Fix.Approved:
		return ErrApproved
	case q == nil && m.State == Answered && len(m.Deeds.Taken) > 0:
		return ErrApproved
	case q == nil && m.State == Answered:
		return errors.New("the analysis proposes no change to the code, so there is nothing to approve")
	case q == nil && m.State == Closed:
		return errors.New("the case is closed")
	case q == nil && m.Halt != nil:
		return fmt.Errorf("the case is %s; retry it first", m.State)
	case q == nil:
		return fmt.Errorf("the case is still %s, and has asked for nothing yet", m.State)
	case q.Version == "":
		return fmt.Errorf("there is nothing to approve. %s Retry the case, with a note if that helps", q.Text)
	case e.Version != q.Version:
		return ErrChanged
	case q.Kind == AskStuck && !e.Anyway:
		return fmt.Errorf("%s Retry the case, or approve it with --anyway to go on regardless", q.Text)
	}
	m.Requested = true
	m.tell(Progress, "Approved by %s.", e.By)
	m.approve(e, q.Kind)
	return nil
}

// Rejection is an operator's no. Nothing is deleted, and Retried undoes it.
type Rejection struct{ By, Why string }

func (e Rejection) apply(m *move) error {
	switch {
	case m.State == Rejected:
		return nil
	case m.Question == nil && m.State != Answered:
		return fmt.Errorf("the case is %s, and has nothing to reject; cancel stops a case", m.State)
	}
	told := strings.TrimSpace("Rejected by " + e.By + ". " + e.Why)
	if len(m.OpenMRs()) > 0 { // only the piece of work that asked
		m.run("")
		m.giveUp(m.Fix.Active(), told)
		return nil
	}
	m.halt(Rejected, e.Why, "")
	m.Outcome, m.Deeds.Pending = e.Why, nil
	m.ended()
	m.tell(News, "%s", told)
	return nil
}

// Cancellation stops a case at once. Retried undoes it.
type Cancellation struct{ By string }

func (e Cancellation) apply(m *move) error {
	switch m.State {
	case Cancelled:
		return nil
	case Fixed, Answered, Rejected, Merged, Closed:
		if !m.Busy() || m.Step.Kind == Tidy {
			return fmt.Errorf("the case is %s, and has nothing to cancel", m.State)
		}
		m.Replies, m.Deeds.Pending, m.Learning.Asked = nil, nil, false
		m.snag(Failed{Cause: "cancelled by " + e.By, Remedy: "retry the case"})
		return nil
	default:
	}
	m.Replies, m.Deeds.Pending, m.Watch.Merge = slices.DeleteFunc(m.Replies, func(r Reply) bool { return r.Operator }), nil, ""
	m.halt(Cancelled, "", "")
	m.tell(News, "Cancelled by %s.", e.By)
	return nil
}

// Closing ends a case for good. Its merge requests, if any are open, are left as they are.
type Closing struct{ By, Outcome string }

func (e Closing) apply(m *move) error {
	if m.State == Merged || m.State == Closed || m.State == Rejected {
		m.Outcome = cmp.Or(e.Outcome, m.Outcome)
	} else {
		m.close(e.Outcome)
	}
	m.ended()
	m.tell(News, "%s", strings.TrimSpace("Closed by "+e.By+". "+e.Outcome))
	return nil
}

func (m *move) close(outcome string) {
	m.work(Closed, "")
	m.Outcome, m.Replies, m.Deeds.Pending, m.Watch = outcome, nil, nil, Watch{}
}

// Retried takes a case up again where it stopped, with fresh limits if a limit stopped it. A note goes to the agent,
// and also reopens work that had come to a good end.
type Retried struct {
	By, Note string
	Fresh    bool // investigate anew, with none of the old conversation
}

func (e Retried) apply(m *move) error {
	if m.Halt != nil {
		m.resume()
	}
	m.Requested, m.Step.Crashes, m.LastCause, m.Snags = true, 0, "", nil
	m.makeWay()
	if e.Note != "" {
		m.Replies = append(m.Replies, Reply{Text: e.Note, Operator: true})
	}
	switch {
	case e.Fresh && (m.Investigation == nil || m.Fix != nil):
		return errors.New("only an investigation whose fix has not begun can start afresh")
	case e.Fresh:
		m.Investigation, m.BudgetFrom = &Investigation{}, m.CostUSD
		for i, r := range m.Repos {
			if r.Ref != "" { // it is pinned again, wherever that has got to
				m.Repos[i].Commit = ""
			}
		}
		m.tell(Progress, "Started afresh by %s.", e.By)
		m.work(Investigating, Kickoff)
	case m.Working():
	case m.isStuck() || e.Note != "" && (m.Question != nil || m.State == Answered):
		m.tell(Progress, "Taken up again by %s, with fresh limits.", e.By)
		m.renew()
	default: // a note gets a follow-up
		m.BudgetFrom = m.CostUSD
		for _, c := range m.OpenMRs() {
			if !c.MR.Paused {
				c.MR.Renew()
				m.rescan()
			}
		}
	}
	return nil
}

// isStuck reports whether the case stopped short of its result.
func (c *Case) isStuck() bool {
	return c.State == NeedsOperator && (c.Question.Kind == AskStuck || c.Question.Kind == AskTask)
}

// renew sends a waiting case back to the stage that it stopped in.
func (m *move) renew() {
	m.BudgetFrom = m.CostUSD
	if m.Fix != nil {
		m.renewFix()
		return
	}
	m.Investigation.Loop = loop.Renew(m.Investigation.Loop)
	if m.Investigation.Slate == nil {
		m.work(Investigating, Kickoff)
	} else {
		m.work(Investigating, Round)
	}
}

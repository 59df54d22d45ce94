package cases

import (
	"fmt"
	"time"

	"casework/internal/loop"
)

// A Summary is a case in brief. Its JSON is what scripts read.
type Summary struct {
	ID         string    `json:"case"`
	State      State     `json:"state"`
	Title      string    `json:"title"`
	Project    string    `json:"project,omitempty"`
	Exit       loop.Exit `json:"exit"`
	Confidence int       `json:"confidence"`
	Iterations int       `json:"iterations"`
	CostUSD    float64   `json:"cost_usd"`
	Branch     string    `json:"branch,omitempty"`
	Proven     *bool     `json:"proven,omitempty"`
	Created    time.Time `json:"created"`
	Updated    time.Time `json:"updated"`
}

// Summary returns the case in brief. Its figures are the investigation's, or the plan's for a task.
func (c *Case) Summary() Summary {
	s := Summary{ID: c.ID, State: c.State, Title: c.Title, Project: c.Project, CostUSD: c.CostUSD, Created: c.Created, Updated: c.Updated}
	var inquiry *Inquiry
	if c.Investigation != nil {
		inquiry = &c.Investigation.Inquiry
	} else {
		inquiry = &c.Fix.Planning
	}
	s.Exit, s.Iterations = inquiry.Loop.Exit, inquiry.Loop.Rounds
	if inquiry.Result != nil {
		s.Confidence = inquiry.Result.Confidence
	}
	if c.Question != nil && c.Question.Exit != "" {
		s.Exit = c.Question.Exit
	}
	if c.Fix != nil && c.Fix.Branch != "" {
		proven := c.Fix.Proven()
		s.Branch, s.Proven = c.Fix.Branch, &proven
	}
	return s
}

var doing = map[StepKind]string{
	Kickoff: "locking hypotheses", Round: "round", Review: "reviewing", WriteUp: "writing up",
	Prepare: "fetching", Plan: "planning, round", PlanReview: "reviewing the plan", WritePlan: "writing the plan",
	Edit: "editing", Prove: "proving", DiffReview: "reviewing the diff", Deliver: "delivering", Tidy: "tidying up",
}

// Doing says in a few words what the case's step is, with the round and the confidence so far.
func (c *Case) Doing() string {
	what := doing[c.Step.Kind]
	var inquiry *Inquiry
	switch c.Step.Kind {
	case Round, Review:
		inquiry = &c.Investigation.Inquiry
	case Plan, PlanReview:
		inquiry = &c.Fix.Planning
	default:
		return what
	}
	if c.Step.Kind == Round || c.Step.Kind == Plan {
		what += fmt.Sprintf(" %d", inquiry.Loop.Rounds+1)
	}
	if inquiry.Result != nil {
		what += fmt.Sprintf(" · %d%%", inquiry.Result.Confidence)
	}
	return what
}

package cases

import (
	"errors"
	"fmt"
	"time"

	"casework/internal/config"
)

// An Event is something that happened to a case.
type Event interface{ apply(*move) error }

// Env is what Next needs besides the case.
type Env struct {
	Config *config.Config
	Now    time.Time
}

// ErrStale means that an event was meant for a step or a timer that the case has left behind.
var ErrStale = errors.New("the case has moved on")

// Next applies an event to c, and returns what people should be told. After an error c must be thrown away.
func Next(c *Case, event Event, env Env) ([]Notice, error) {
	m := &move{Case: c, Env: env}
	if err := event.apply(m); err != nil {
		return nil, err
	}
	c.Updated = env.Now
	return m.notices, nil
}

// A move is a case while an event is applied to it.
type move struct {
	*Case
	Env
	notices []Notice
}

// run makes kind the case's step, in place of any other.
func (m *move) run(kind StepKind) {
	m.Step = Step{Kind: kind, Seq: m.Step.Seq + 1}
}

// work is run for a step that takes the case out of waiting.
func (m *move) work(state State, kind StepKind) {
	m.State, m.Question, m.Halt, m.WakeAt = state, nil, nil, time.Time{}
	m.run(kind)
}

// heard drops the first n replies, which an agent has now been given.
func (m *move) heard(n int) { m.Replies = m.Replies[n:] }

func (m *move) overBudget() bool { return m.Budget(m.Config.Limits.CaseUSD) <= 0 }

// A Notice is a line of a case's story.
type Notice struct {
	N    int        `json:"n"` // from 1
	At   time.Time  `json:"at"`
	Kind NoticeKind `json:"kind"`
	Text string     `json:"text"`
}

// A NoticeKind says how much attention a notice deserves.
type NoticeKind string

// The kinds of notice.
const (
	Progress NoticeKind = "progress"
	Passed   NoticeKind = "passed"
	Caught   NoticeKind = "caught" // a check refused what the model proposed
	News     NoticeKind = "news"
	Asks     NoticeKind = "asks" // the case has a result or a question for the operator
	Trouble  NoticeKind = "trouble"
)

// Passing reports whether notices of this kind only tell how the work goes. The others tell where it has come to.
func (k NoticeKind) Passing() bool { return k == Progress || k == Passed || k == Caught }

func (m *move) tell(kind NoticeKind, format string, args ...any) {
	m.Notices++
	m.notices = append(m.notices, Notice{N: m.Notices, At: m.Now, Kind: kind, Text: fmt.Sprintf(format, args...)})
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

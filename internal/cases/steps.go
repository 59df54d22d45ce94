package cases

import (
	"cmp"
	"errors"
	"syscall"
	"time"
)

// Done is the end of a step. Its Result is one of the step's own events, or Failed.
type Done struct {
	Seq    int
	Result Event
}

func (e Done) apply(m *move) error {
	if !m.Busy() || e.Seq != m.Step.Seq {
		return ErrStale
	}
	if failed, ok := e.Result.(Failed); ok {
		return failed.apply(m)
	}
	m.Failures, m.LastCause = 0, ""
	m.run("")
	return e.Result.apply(m)
}

// Failed means that a step could not be done. It parks the case, which loses nothing. It is an error too, so that a
// step can return it as one.
type Failed struct {
	Cause  string
	Remedy string
	// Passing is set if the trouble may end by itself or be mended elsewhere, and a new attempt costs next to nothing.
	// The daemon then tries again from time to time.
	Passing bool
}

func (e Failed) Error() string { return e.Cause }

// Failure returns the event for a step's error.
func Failure(err error) Event {
	if cut, ok := errors.AsType[CutShort](err); ok {
		return cut
	}
	if failed, ok := errors.AsType[Failed](err); ok {
		return failed
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return Failed{Cause: "the disk is full: " + err.Error(), Remedy: "free some space"}
	}
	return Failed{Cause: err.Error()}
}

const (
	firstPause   = 15 * time.Second
	longestPause = 10 * time.Minute
	mostCrashes  = 5
)

func (e Failed) apply(m *move) error {
	if m.Step.Kind == Tidy { // the work is done all the same
		m.run("")
		m.tell(Progress, "Could not remove the worktrees: %s", e.Cause)
		return nil
	}
	m.halt(Parked, e.Cause, e.Remedy)
	if e.Passing {
		m.WakeAt = m.Now.Add(min(firstPause<<min(m.Failures, 10), longestPause))
	}
	m.Failures++
	if m.LastCause != e.Cause {
		m.tell(Trouble, "Parked: %s. To go on: %s.", e.Cause, cmp.Or(e.Remedy, "mend that, and retry the case"))
	}
	m.LastCause = e.Cause
	return nil
}

// halt stops the case, and remembers where it stood.
func (m *move) halt(state State, cause, remedy string) {
	if m.Halt == nil {
		m.Halt = &Halt{State: m.State, Step: m.Step.Kind, Question: m.Question}
	}
	m.Halt.Cause, m.Halt.Remedy = cause, remedy
	m.State, m.Question, m.WakeAt = state, nil, time.Time{}
	m.run("")
}

func (m *move) resume() {
	halt := m.Halt
	m.work(halt.State, halt.Step)
	m.Question = halt.Question
}

// Woke means that the case's timer ran out.
type Woke struct{}

func (Woke) apply(m *move) error {
	if m.WakeAt.IsZero() || m.Now.Before(m.WakeAt) {
		return ErrStale
	}
	m.resume()
	return nil
}

// Interrupted means that an engine stopped a step in good order, as it shut down.
type Interrupted struct{ Seq int }

func (e Interrupted) apply(m *move) error {
	if e.Seq != m.Step.Seq {
		return ErrStale
	}
	m.Step.Crashes = -1 // the claim that follows is for no crash
	return nil
}

// Orphaned means that the engine which owned the case's step has ended. The step starts again.
type Orphaned struct{ Owner string }

func (e Orphaned) apply(m *move) error {
	if !m.Busy() || e.Owner != m.Step.Owner {
		return ErrStale
	}
	crashes := m.Step.Crashes + 1
	if crashes >= mostCrashes {
		return Failed{
			Cause:  "casework died " + count(crashes, "time") + " during the step " + string(m.Step.Kind),
			Remedy: "look at logs/error.log and at the machine's memory, and retry the case",
		}.apply(m)
	}
	m.run(m.Step.Kind)
	m.Step.Crashes = crashes
	return nil
}

// Tidied is the result of Tidy.
type Tidied struct{}

func (Tidied) apply(*move) error { return nil }

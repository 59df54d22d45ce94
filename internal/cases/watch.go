package cases

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"casework/internal/forge"
	"casework/internal/report"
	"casework/internal/shepherd"
)

// Watch is the state of a case's looking after its merge requests.
type Watch struct {
	// Hints counts the reasons to look again, and Seen how many of them the last look came after.
	Hints int `json:"hints,omitempty"`
	Seen  int `json:"seen,omitempty"`
	// LookAt is set while something is under way on the forge.
	LookAt time.Time `json:"look_at,omitzero"`
	// Asked is set from an operator's rescan until a look finds nothing to do. No pause holds that work.
	Asked     bool      `json:"asked,omitempty"`
	Merge     string    `json:"merge,omitempty"`   // the repository whose MR an operator wants merged
	Refusal   string    `json:"refusal,omitempty"` // of the last such merge
	CheckupAt time.Time `json:"checkup_at,omitzero"`
}

// OpenMRs returns the changes whose merge requests casework looks after.
func (c *Case) OpenMRs() (open []*Change) {
	if c.Fix == nil || c.State == Closed || c.State == Cancelled || c.State == Elsewhere {
		return nil
	}
	for _, change := range c.Fix.Changes {
		if change.MR != nil && change.MR.State == forge.Open {
			open = append(open, change)
		}
	}
	return open
}

func (m *move) lookAt() time.Time {
	switch {
	case len(m.OpenMRs()) == 0:
		return time.Time{}
	case m.Watch.Hints > m.Watch.Seen:
		return m.Now
	}
	return m.Watch.LookAt
}

// Hinted means that a webhook or a poll saw something happen to one of the case's merge requests.
type Hinted struct{}

func (Hinted) apply(m *move) error {
	m.Watch.Hints++
	return nil
}

// Looked is the result of Look.
type Looked struct {
	Hints  int
	Sights map[string]shepherd.Sight // by repository; one is left out if its CI merely still runs
}

func (e Looked) apply(m *move) error {
	m.Watch.Seen, m.Watch.LookAt = e.Hints, time.Time{}
	for _, c := range m.OpenMRs() {
		d := shepherd.Decision{Soon: true}
		if sight, ok := e.Sights[c.Base.Repo]; ok {
			d = m.weigh(c, sight)
		}
		if next := c.MR.NextLook(m.Now, m.Config.Serve); d.Soon && (m.Watch.LookAt.IsZero() || next.Before(m.Watch.LookAt)) {
			m.Watch.LookAt = next
		}
		switch {
		case d.Work == shepherd.Nothing || m.Fix.Active() != nil:
		case m.Paused && !m.Watch.Asked:
			m.Held = true
		default:
			m.begin(c, d)
		}
	}
	if m.Fix.Active() == nil {
		m.Watch.Asked = false
	}
	if len(m.OpenMRs()) == 0 {
		m.allEnded()
	}
	return nil
}

func (m *move) weigh(c *Change, sight shepherd.Sight) shepherd.Decision {
	resolved := c.MR.Resolved
	rules := shepherd.Rules{Limits: m.Config.Shepherd, Bots: m.Config.Forges[c.Base.Forge].Bots, Into: c.Base.Target, Now: m.Now}
	if first := m.OpenMRs()[0]; first != c {
		rules.After = first.Name()
	}
	d := shepherd.Decide(c.MR, sight, rules)
	for _, text := range d.News {
		m.tell(News, "%s %s", c.Name(), text).URL = c.MR.URL
	}
	for _, text := range d.Trouble {
		m.tell(Trouble, "%s %s", c.Name(), text).URL = c.MR.URL
	}
	if c.MR.Resolved > resolved && m.Talk.Transcripts > m.Talk.Folded {
		m.Talk.FoldAt = m.Now
	}
	if c.MR.State != forge.Open && c.Duty != nil { // it waited for an operator
		m.endDuty(c)
	}
	return d
}

func (m *move) allEnded() {
	m.State, m.Question, m.Watch.Merge = Closed, nil, ""
	m.ended()
	if slices.ContainsFunc(m.Fix.Changes, func(c *Change) bool { return c.MR != nil && c.MR.State != forge.Merged }) {
		return
	}
	m.State, m.Merged = Merged, m.Now
	for _, a := range m.Investigation.Actions() {
		if a.Kind == report.CodeChange {
			m.Watch.CheckupAt = later(m.Watch.CheckupAt, m.Now.Add(a.Verify.Delay()))
		}
	}
}

// An MRVerb is something that an operator can ask of one merge request.
type MRVerb string

// The verbs.
const (
	RescanMR MRVerb = "rescan"
	PauseMR  MRVerb = "pause"
	ResumeMR MRVerb = "resume" // with fresh limits
	MergeMR  MRVerb = "merge"
)

// MRAsked is an operator's command for the merge request in one repository.
type MRAsked struct {
	By, Repo string
	Verb     MRVerb
}

func (e MRAsked) apply(m *move) error {
	open := m.OpenMRs()
	i := slices.IndexFunc(open, func(c *Change) bool { return c.Base.Repo == e.Repo })
	if i < 0 {
		return errors.New("that merge request is no longer open")
	}
	c := open[i]
	if e.Verb == MergeMR && i > 0 {
		return fmt.Errorf("%s has to merge first", open[0].Name())
	}
	m.makeWay()
	if m.State == Parked {
		m.resume()
	}
	switch e.Verb {
	case PauseMR:
		c.MR.Paused = true
		if c.Duty != nil {
			m.endDuty(c)
			m.run("")
		}
		m.tell(News, "%s paused %s. casework leaves it alone until it is resumed.", e.By, c.Name())
		return nil
	case ResumeMR:
		c.MR.Renew()
		m.BudgetFrom = m.CostUSD
		m.tell(News, "%s resumed %s, with fresh limits.", e.By, c.Name())
	case MergeMR:
		if c.Duty != nil {
			return fmt.Errorf("casework is at work on %s; let it finish, or pause it first", c.Name())
		}
		m.Watch.Merge = e.Repo
		delete(m.Snags, Merge)
	case RescanMR:
	}
	m.rescan()
	return nil
}

func (m *move) rescan() {
	m.Watch.Hints++
	m.Watch.Asked = true
}

// MergeTried is the result of Merge.
type MergeTried struct{ Refusal string }

func (e MergeTried) apply(m *move) error {
	if c := m.Fix.Change(m.Watch.Merge); e.Refusal != "" {
		m.tell(Trouble, "%s was not merged: %s", c.Name(), e.Refusal).URL = c.MR.URL
	}
	m.Watch.Merge, m.Watch.Refusal = "", e.Refusal
	m.Watch.Hints++
	return nil
}

// CheckedUp is the result of Checkup.
type CheckedUp struct{ Checkup report.Checkup }

func (e CheckedUp) apply(m *move) error {
	m.Watch.CheckupAt, m.Talk.Draft, m.Learning.Active = time.Time{}, e.Checkup.DraftResponse, m.Now
	switch e.Checkup.Gone {
	case "yes":
		m.tell(News, "After the merge, the problem is gone. %s", e.Checkup.Summary)
	case "no":
		m.tell(Trouble, "After the merge, the problem is still there. %s", e.Checkup.Summary)
	default:
		m.tell(News, "After the merge, casework could not tell whether the problem is gone. %s", e.Checkup.Summary)
	}
	m.tell(Drafts, "The reply to the reporter has a new draft.")
	return nil
}

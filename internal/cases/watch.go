package cases

import (
	"time"

	"casework/internal/forge"
	"casework/internal/shepherd"
	"casework/internal/text"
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
	Merge     string    `json:"merge,omitempty"`      // the repository whose MR an operator wants merged
	MergeHead string    `json:"merge_head,omitempty"` // and its head when they asked
	Refusal   string    `json:"refusal,omitempty"`    // of the last such merge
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
			m.begin(c, d, e.Sights[c.Base.Repo].Onto)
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
	rules := shepherd.Rules{Limits: m.Config.Shepherd, Bots: m.Config.Forges[c.Base.Forge].Bots, Into: c.Base.Target, After: m.Fix.before(c), Now: m.Now}
	d := shepherd.Decide(c.MR, sight, rules)
	for _, news := range d.News {
		m.tell(News, "%s %s", c.Name(), news).URL = c.MR.URL
	}
	for _, trouble := range d.Trouble {
		m.tell(Trouble, "%s %s", c.Name(), trouble).URL = c.MR.URL
	}
	for _, note := range d.LastWords {
		m.tell(Progress, "Before %s ended, %s wrote: %s", c.Name(), note.Author.Name, text.Clip(note.Body, 2000))
	}
	if c.MR.Resolved > resolved && m.Talk.Transcripts > m.Talk.Folded {
		m.Talk.FoldAt = m.Now
	}
	if c.MR.State != forge.Open && c.Duty != nil { // it waited for an operator
		m.endDuty(c)
	}
	return d
}

func (m *move) rescan() {
	m.Watch.Hints++
	m.Watch.Asked = true
}

package cases

import "fmt"

// Imported brings a case here from another machine, which has given it up. It goes on from where it stood.
type Imported struct {
	Case Case
	From string
}

func (e Imported) apply(m *move) error {
	seq, notices, cost := m.Step.Seq, m.Notices, m.CostUSD
	*m.Case = e.Case
	m.CostUSD, m.Notices, m.Step.Seq = cost, notices, max(seq, m.Step.Seq) // no number is used twice on either machine
	m.run(m.Step.Kind)
	m.Watch.Hints++
	m.tell(News, "Adopted from %s.", e.From)
	return nil
}

// MovedAway means that another machine has adopted the case. From then on this one only shows it.
type MovedAway struct{ To string }

func (e MovedAway) apply(m *move) error {
	m.work(Elsewhere, "")
	m.Machine = e.To
	m.tell(News, "%s has adopted the case.", e.To)
	return nil
}

// away returns an error for an event that comes to a case on another machine.
func (c *Case) away(event Event) error {
	switch event.(type) {
	case Imported, MovedAway:
		return nil
	case Done, Orphaned, Woke:
		return ErrStale
	}
	return fmt.Errorf("the case is on %s; `casework adopt %s` brings it here", c.Machine, c.ID)
}

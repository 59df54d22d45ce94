// Package ledger remembers what an agent was shown, and checks its citations against that.
package ledger

import (
	"casework/internal/agent"
	"casework/internal/report"
)

// Origin is where an entry's text came from.
type Origin string

// The origins. Only the first three can be evidence.
const (
	Tool     Origin = "tool"
	Ticket   Origin = "ticket"
	Snapshot Origin = "snapshot"
	Words    Origin = "words"    // the agent's own
	Recalled Origin = "recalled" // a past case or a knowledge-base entry
)

// An Entry is one thing that the agent was shown. A server that is down is a failed call whose Tool is its name.
type Entry struct {
	agent.Call
	Origin Origin `json:"origin"`
}

// A Verdict is what the ledger says of one citation.
type Verdict struct {
	Verified bool   `json:"verified"`
	Weak     bool   `json:"weak,omitempty"`    // a picture or the ticket, which cannot alone prove a root cause
	Excerpt  string `json:"excerpt,omitempty"` // what was seen, with a little context
	Echo     bool   `json:"echo,omitempty"`    // the text is the agent's own, a recalled case's, or a query's
	Why      string `json:"why,omitempty"`     // it did not verify, and what to do
	Nearest  string `json:"nearest,omitempty"` // the text most like a quote that did not verify
}

// A Ledger is safe for concurrent use.
type Ledger struct{}

// New returns an empty ledger.
func New() *Ledger { return &Ledger{} }

// Add records entries.
func (l *Ledger) Add(entries ...Entry) {}

// Check judges a citation.
func (l *Ledger) Check(e report.Evidence) Verdict { return Verdict{} }

// Access is what the ledger knows of a source that a report names in its own words.
type Access struct {
	Read   bool   // a call to it succeeded
	Failed bool   // a call to it failed
	Via    string // a working tool that reaches it, if there is one
}

// Access looks a source up. Offered holds the tools that the agent may call, whether or not it has.
func (l *Ledger) Access(name string, offered []string) Access { return Access{} }

// Package command is the table of an operator's commands. Each is defined once, for every way in.
package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"casework/internal/app"
	"casework/internal/cases"
)

// A Command is one thing that an operator can ask for.
type Command struct {
	Name    string // one word or two
	Args    string // <required> and [optional]; the last takes any number of words if it ends in "…"
	Short   string
	Example string
	Slow    bool                        // it waits for an agent or for another service, so others must not wait for it
	Flags   func(*pflag.FlagSet, *Call) // may be nil
	Run     func(context.Context, *app.App, Call) (Outcome, error)
}

// A Call is one use of a command.
type Call struct {
	By   string // the operator
	Key  string // of the message that carried it, so that a repeat does nothing; may be empty
	Args []string
	// Shown returns the version of a case's question that this operator last saw, or "" if that is not known.
	Shown func(*cases.Case) string

	// May returns an error unless this operator is obeyed in a project. It is nil where every caller is.
	May func(project string) error

	Version             string // of the question that is approved, if the operator names it
	Anyway, Auto, Fresh bool
	Verify              []string
	Attach              []string // files of this machine; only the command line sets them
}

func (c Call) may(on *cases.Case) error {
	if c.May == nil {
		return nil
	}
	return c.May(on.Project)
}

// find returns the case that the first word names, if this operator is obeyed in its project.
func (c Call) find(ctx context.Context, a *app.App) (*cases.Case, error) {
	found, err := a.Store.Find(ctx, c.Args[0])
	if err != nil {
		return nil, err
	}
	return found, c.may(found)
}

// rest returns the words from the nth on.
func (c Call) rest(n int) string { return strings.TrimSpace(strings.Join(c.Args[n:], " ")) }

// An Outcome is what to tell the operator.
type Outcome struct {
	Text string
	// Case is the case that the command acted on, as it stood before. The way in shows what becomes of it.
	Case *cases.Case
	// Data is what --json prints if there is no case.
	Data any
	// Opened lists further cases that the command has started.
	Opened []string
}

// CheckArgs returns an error unless args are as many as the command takes.
func (c Command) CheckArgs(args []string) error {
	least := strings.Count(c.Args, "<")
	switch most := least + strings.Count(c.Args, "["); {
	case len(args) < least:
		return fmt.Errorf("%s needs %s", c.Name, c.Args)
	case len(args) > most && !strings.Contains(c.Args, "…"):
		return fmt.Errorf("%s does not take %q", c.Name, args[most])
	}
	return nil
}

// Table returns every command.
func Table() []Command {
	return slices.Concat([]Command{task, approve, reject, ask, retry, cancel, closeCase, finalize, gapPatterns, cost}, mergeRequests, onCall)
}

// onCase makes the Run of a command whose first word names a case.
func onCase(act func(context.Context, *app.App, *cases.Case, Call) error) func(context.Context, *app.App, Call) (Outcome, error) {
	return func(ctx context.Context, a *app.App, call Call) (Outcome, error) {
		c, err := call.find(ctx, a)
		if err != nil {
			return Outcome{}, err
		}
		return Outcome{Case: c}, act(ctx, a, c, call)
	}
}

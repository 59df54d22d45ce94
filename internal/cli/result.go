package cli

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"casework/internal/app"
	"casework/internal/cases"
	"casework/internal/home"
	"casework/internal/investigate"
	"casework/internal/report"
	"casework/internal/text"
	"casework/internal/writeup"
)

// shownFile holds the version of the question that the command line last showed, which is what `approve` approves.
const shownFile = ".shown"

// caseJSON is a case as scripts see it.
type caseJSON struct {
	cases.Summary
	Dir        string `json:"dir"`
	Conclusion string `json:"conclusion,omitempty"`
	Message    string `json:"message,omitempty"` // what the case waits for
	Next       string `json:"next,omitempty"`
}

// A suggestion is a command to type, and what it would do.
type suggestion struct{ command, does string }

func (s *session) showCase(a *app.App, c *cases.Case) error {
	folder := a.Home.Case(c.ID)
	if c.Question != nil {
		if err := folder.Write(shownFile, c.Question.Version); err != nil {
			return err
		}
	}
	message, next := s.standing(a, c)
	if s.json {
		shown := caseJSON{Summary: c.Summary(), Dir: folder.Path(), Message: message}
		if inv := c.Investigation; inv != nil && inv.Result != nil {
			shown.Conclusion = inv.Result.Report.Summary
		}
		if len(next) > 0 {
			shown.Next = next[0].command
		}
		return s.printJSON(shown)
	}

	out := newScreen(s.stdout)
	out.describe(c)
	out.line()
	out.line(out.bold(c.ID), "is", out.bold(strings.ReplaceAll(string(c.State), "_", " "))+fmt.Sprintf(", and has cost $%.2f.", c.CostUSD))
	if message != "" {
		out.item(" ", message)
	}
	for _, name := range []string{home.AnalysisFile, home.TaskFile, home.MRFile} {
		if _, err := os.Stat(folder.Path(name)); err == nil {
			out.line(" ", out.paint(faint, folder.Path(name)))
		}
	}
	if len(next) > 0 {
		out.line("\n" + out.bold("Next"))
	}
	for _, n := range next {
		out.line(" ", n.command, out.paint(faint, " # "+n.does))
	}
	return nil
}

// standing says what a case waits for, and what the operator can do about it.
func (s *session) standing(a *app.App, c *cases.Case) (message string, next []suggestion) {
	note := suggestion{s.hint("retry", c.ID, `"<a note>"`), "send it back to the agent"}
	switch q := c.Question; {
	case c.Busy() && !a.Engine.Alive(c.Step.Owner):
		return "It was interrupted while " + c.Doing() + ".", []suggestion{{s.hint("retry", c.ID), "go on from there"}}
	case c.Busy():
		return "Now: " + c.Doing() + ".", []suggestion{{s.hint("retry", c.ID), "watch it"}, {s.hint("cancel", c.ID), "stop it"}}
	case c.State == cases.Parked:
		message = "Cause: " + c.Halt.Cause
		if c.Halt.Remedy != "" {
			message += "\nRemedy: " + c.Halt.Remedy
		}
		return message, []suggestion{{s.hint("retry", c.ID), "go on; nothing is lost"}}
	case c.Halt != nil:
		return c.Halt.Cause, []suggestion{{s.hint("retry", c.ID), "take it up again"}}
	case q == nil && c.State == cases.Fixed:
		return "", branchHints(c)
	case q == nil:
		return "", nil
	case q.Kind == cases.AskStuck || q.Kind == cases.AskTask && c.State == cases.NeedsOperator:
		next = []suggestion{{s.hint("retry", c.ID, `"<a note>"`), "go on with fresh limits; the note is optional"}}
		if q.Version != "" && q.Kind == cases.AskStuck {
			next = append(next, suggestion{s.hint("approve", c.ID, "--anyway"), "go on as it is"})
		} else if q.Version != "" {
			next = append(next, suggestion{s.hint("approve", c.ID), "fix it on what is known so far"})
		}
		return q.Text, next
	default:
		return q.Text, []suggestion{{s.hint("approve", c.ID), "go ahead"}, note, {s.hint("reject", c.ID), "drop it"}}
	}
}

func branchHints(c *cases.Case) (hints []suggestion) {
	for _, change := range c.Fix.Changes {
		if path := c.Repo(change.Base.Repo).Path; path != "" {
			hints = append(hints, suggestion{"git -C " + shellWord(path) + " show " + c.Fix.Branch, "read the fix"})
		}
	}
	return hints
}

// describe shows the latest thing that the case has to show: its changes, else its plan, else its findings.
func (s screen) describe(c *cases.Case) {
	switch {
	case c.Fix != nil && len(c.Fix.Changes) > 0:
		for _, change := range c.Fix.Changes {
			s.describeChange(c.Fix, change)
		}
	case c.Fix != nil && c.Fix.Design != nil:
		s.section("Plan", " ", c.Fix.Design.Approach)
		s.section("Files", "  -", c.Fix.Design.Files...)
		s.section("Test", " ", c.Fix.Design.Test)
	case c.Investigation != nil && (c.Investigation.Result != nil || c.Investigation.Loop.Exit != ""):
		s.describeFindings(investigate.Findings(c))
	}
}

func (s screen) describeFindings(in writeup.Input) {
	if in.Result != nil {
		r := in.Result.Report
		s.section("Conclusion", " ", r.Summary)
		var cited, actions, unknown []string
		for _, e := range r.Evidence {
			if in.Result.Verdicts[e.ID].Verified && citedByChain(r, e.ID) {
				cited = append(cited, shortSource(e.Source)+": "+text.Line(e.Quote, 160))
			}
		}
		for _, action := range r.Actions {
			actions = append(actions, strings.ReplaceAll(string(action.Kind), "_", " ")+": "+action.Description)
		}
		for _, source := range r.UncheckedSources {
			unknown = append(unknown, "Not checked: "+source.Name)
		}
		s.section("Verified evidence", "  "+s.paint(green, "✓"), cited...)
		s.section("Proposed", "  -", actions...)
		s.section("Still unknown", "  -", append(unknown, r.OpenQuestions...)...)
	}
	if in.State.Exit != "" {
		s.line("\n" + writeup.ExitLine(in))
	}
	if len(in.State.Trail) > 1 {
		s.line(s.paint(faint, writeup.Trail(in)))
	}
}

func citedByChain(r report.Report, id string) bool {
	return slices.ContainsFunc(r.CausalChain, func(n report.Node) bool { return slices.Contains(n.Evidence, id) })
}

// homePrefix is the way through casework's home to a cited file, which says nothing to a reader.
var homePrefix = regexp.MustCompile(`^/.*?/(checkouts/[0-9a-f]{40,}|attachments)/`)

func shortSource(source string) string { return homePrefix.ReplaceAllString(source, "") }

func (s screen) describeChange(f *cases.Fix, change *cases.Change) {
	if change.Edit == nil {
		return
	}
	s.section("Change to "+change.Base.Repo, " ", change.Edit.Title)
	for _, line := range change.Edit.Changes {
		s.item("  -", line)
	}
	if p := change.Proof; p != nil && p.Red != nil && p.Green != nil && change.Ready {
		s.section("Proof", " ", "$ "+p.Red.Command)
		s.item("  "+s.paint(red, "before"), lastLines(p.Red.Output))
		s.item("  "+s.paint(green, "after "), lastLines(p.Green.Output))
	}
	if f.Branch != "" {
		s.section("Branch", " ", f.Branch, change.Verdict())
	} else if change.Feedback != "" {
		s.section("Last check", " ", text.Clip(change.Feedback, 1500))
	}
}

func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return cmp.Or(strings.Join(lines[max(0, len(lines)-6):], "\n"), "(no output)")
}

package cases

import (
	"slices"

	"casework/internal/report"
	"casework/internal/text"
)

// Deeds are the proposed actions that casework carries out with one call: a tool's, or Jira's.
type Deeds struct {
	Pending []report.Action `json:"pending,omitempty"`
	// Tries counts the steps begun for the first of them. Past one, an earlier step may have made the call.
	Tries int `json:"tries,omitempty"`
	// Taken holds the version of each action that was queued, and not dropped after a failed call. None is queued twice.
	Taken []string `json:"taken,omitempty"`
}

func isJira(c *Case, a report.Action) bool {
	return c.Origin.Jira != "" && (a.Kind == report.JiraComment || a.Kind == report.JiraTransition || a.Kind == report.JiraAssign)
}

func isDeed(c *Case, a report.Action) bool { return a.Kind == report.ToolCall || isJira(c, a) }

// DeedVersion names what an action does, whatever is said around it.
func DeedVersion(a report.Action) string {
	if a.Kind != report.JiraComment {
		a.Description = ""
	}
	a.CausalLink, a.Verify = "", report.Verification{}
	return report.ActionsVersion([]report.Action{a})
}

func (m *move) undone(wanted func(*Case, report.Action) bool) []report.Action {
	return slices.DeleteFunc(slices.Clone(m.Investigation.Actions()), func(a report.Action) bool {
		return !wanted(m.Case, a) || slices.Contains(m.Deeds.Taken, DeedVersion(a))
	})
}

func (m *move) queueDeeds(wanted func(*Case, report.Action) bool) {
	for _, a := range m.undone(wanted) {
		if version := DeedVersion(a); !slices.Contains(m.Deeds.Taken, version) {
			m.Deeds.Pending, m.Deeds.Taken = append(m.Deeds.Pending, a), append(m.Deeds.Taken, version)
		}
	}
}

// Acted is the result of Act, for the first pending action.
type Acted struct {
	Text   string
	URL    string
	Failed bool // for good; what may pass is a Failed
}

func (e Acted) apply(m *move) error {
	deeds, kind := &m.Deeds, News
	queued := deeds.Pending
	deeds.Pending, deeds.Tries = queued[1:], 0
	if e.Failed {
		kind = Trouble
	}
	if e.Failed && queued[0].Kind == report.ToolCall {
		// What follows may rest on it, as a deletion on its backup. A new approval starts again with this one.
		deeds.Taken = slices.DeleteFunc(deeds.Taken, func(version string) bool {
			return slices.ContainsFunc(queued, func(a report.Action) bool { return DeedVersion(a) == version })
		})
		if deeds.Pending = nil; len(queued) > 1 {
			e.Text += "\n\nSo casework has dropped the " + text.Count(len(queued)-1, "action") + " that waited behind it."
		}
	}
	m.tell(kind, "%s", e.Text).URL = e.URL
	return nil
}

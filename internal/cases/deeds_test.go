package cases

import (
	"slices"
	"strings"
	"testing"

	"casework/internal/report"
)

func TestAFailedCallDropsTheDeedsBehindIt(t *testing.T) {
	call := func(tool string) report.Action { return report.Action{Kind: report.ToolCall, Tool: tool} }
	lock, backUp, remove := call("db__lock"), call("db__back_up"), call("db__delete")
	m := &move{Case: &Case{Deeds: Deeds{
		Pending: []report.Action{lock, backUp, remove}, Taken: []string{DeedVersion(lock), DeedVersion(backUp), DeedVersion(remove)},
	}}}
	for _, result := range []Acted{{Text: "Locked."}, {Text: "No room.", Failed: true}} {
		if err := result.apply(m); err != nil {
			t.Fatal(err)
		}
	}
	if len(m.Deeds.Pending) > 0 || !slices.Equal(m.Deeds.Taken, []string{DeedVersion(lock)}) {
		t.Errorf("the deeds are %+v; want none pending, and only the first taken", m.Deeds)
	}
	if told := m.notices[1]; told.Kind != Trouble || !strings.Contains(told.Text, "dropped the 1 action") {
		t.Errorf("the operator is told %+v", told)
	}
}

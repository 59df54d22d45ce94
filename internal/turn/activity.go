package turn

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"casework/internal/agent"
	"casework/internal/cases"
	"casework/internal/home"
	"casework/internal/secret"
	"casework/internal/text"
)

// What a case is doing changes many times a second and is worth nothing later, so it is a file and not a row. Any
// process can watch it.
const activityFile = ".activity"

// Doing shows whoever watches the case what its step is doing.
func (r *Runner) Doing(c *cases.Case, what string) {
	line := fmt.Sprintf("%d %s", c.Step.Seq, text.Line(secret.Scrub(what), 200))
	_ = os.WriteFile(r.Home.Case(c.ID).Path(activityFile), []byte(line), 0o600) // no work depends on it
}

// Activity returns what the case's present step last said that it was doing, or "".
func Activity(h home.Home, c *cases.Case) string {
	line, _ := os.ReadFile(h.Case(c.ID).Path(activityFile))
	if what, ok := strings.CutPrefix(string(line), fmt.Sprint(c.Step.Seq, " ")); ok {
		return what
	}
	return ""
}

func describe(role agent.Role, call agent.Call, dirs []string) string {
	path := call.Path
	for _, dir := range dirs {
		path = strings.TrimPrefix(path, dir+"/")
	}
	var input struct{ Pattern, Command string }
	_ = json.Unmarshal(call.Input, &input) // other tools have other inputs
	switch {
	case call.Tool == agent.ToolRead:
		return fmt.Sprintf("%s: reading %s", role, path)
	case input.Pattern != "":
		return fmt.Sprintf("%s: searching for %s", role, input.Pattern)
	case input.Command != "":
		return fmt.Sprintf("%s: ran %s", role, input.Command)
	}
	return fmt.Sprintf("%s: %s %s", role, call.Tool, path)
}

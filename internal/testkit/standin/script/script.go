// Package script says what the stand-in for the agent's CLI does.
package script

import (
	"encoding/json"
	"time"
)

// Variable names the environment variable with the path of a Script, as JSON.
const Variable = "STANDIN"

// A Script gives each role its part.
type Script struct {
	Parts map[string]Part // by role
	Real  string          // the real CLI, which plays any other role
	Log   string          // a file that gets a Mark, on a line, as each run starts and ends
}

// A Part is one role's turn. Paths are relative to the working directory.
type Part struct {
	Wait   time.Duration // as a model does
	Read   []string
	Write  map[string]string
	Answer json.RawMessage
}

// A Mark is the start or the end of a run.
type Mark struct {
	Case, Role string
	End        bool
	At         time.Time
}

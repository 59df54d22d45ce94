package claude

import (
	"os"
	"slices"
	"strings"

	"casework/internal/config"
)

// Inherited returns the part of casework's environment that reaches the agent.
func Inherited(cfg config.Agent) []string {
	parent := os.Environ()
	return slices.DeleteFunc(environment(parent, cfg.Env, nil), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(parent, entry) || switches[name] != ""
	})
}

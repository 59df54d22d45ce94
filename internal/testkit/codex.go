package testkit

import "testing"

// Codex returns the pinned Codex CLI.
func Codex(t testing.TB) string {
	t.Helper()
	return Tool(t, "node_modules/.bin/codex")
}

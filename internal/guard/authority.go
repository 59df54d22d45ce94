package guard

import (
	"path"
	"slices"
	"strings"

	"casework/internal/git"
)

// authorityCode is the part of casework's own source that decides whom it obeys, and what an agent can reach.
var authorityCode = []string{
	"internal/act/", "internal/agent/", "internal/app/", "internal/cases/operator.go", "internal/command/", "internal/config/",
	"internal/desk/", "internal/fix/", "internal/forge/", "internal/gateway/", "internal/guard/", "internal/proc/",
	"internal/sandbox/", "internal/secret/", "internal/shepherd/", "internal/slack/", "internal/turn/", "internal/workspace/",
}

// Authority refuses what no improvement of casework's own may change: its operators, allowlists and sandbox. A list's
// items can be changed far from their key, so YAML and JSON files are refused whole, outside folders of test data.
func Authority(changes []git.Change, configFile string) (refusals []Refusal) {
	for _, change := range changes {
		for _, name := range []string{change.Path, change.OldPath} {
			settings := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) && !strings.Contains(name, "testdata/")
			code := slices.ContainsFunc(authorityCode, func(folder string) bool { return strings.HasPrefix(name, folder) })
			if settings || code || name != "" && path.Base(name) == configFile {
				refusals = append(refusals, Refusal{Path: name, Reason: "an improvement may not change casework's configuration, operators, allowlists or sandbox"})
			}
		}
	}
	return refusals
}

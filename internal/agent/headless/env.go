package headless

import (
	"slices"
	"strings"
)

// Lookup returns a variable's value in env, where the last entry counts.
func Lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// BypassProxy adds loopback to the hosts that env reaches directly. A proxy could not reach the gateway, and must not
// see its token.
func BypassProxy(env []string) []string {
	direct := slices.Compact([]string{Lookup(env, "no_proxy"), Lookup(env, "NO_PROXY"), "127.0.0.1"})
	direct = slices.DeleteFunc(direct, func(hosts string) bool { return hosts == "" })
	if direct[0] == "*" { // it means "everything" only on its own
		return env
	}
	hosts := strings.Join(direct, ",")
	return append(env, "NO_PROXY="+hosts, "no_proxy="+hosts)
}

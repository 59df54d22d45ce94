package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var groups = []struct{ title, commands string }{
	{"Getting started:", "demo investigate task init doctor"},
	{"Cases:", "list show report approve reject ask retry cancel close-case mr cost"},
	{"Running it for a team:", "serve service oncall oncall-run oncall-toggle register-thread mcp"},
	{"Machines and backups:", "backup restore migrate adopt sync session"},
	{"Learning and measuring:", "finalize gap-patterns stats eval replay"},
}

var parentHelp = map[string]string{
	"mr":     "Rescan, pause, resume or merge a merge request",
	"oncall": "Take over the shift, or pause and resume the intake",
}

// group sorts the commands under headings. Those with none come last.
func group(root *cobra.Command) {
	for _, g := range groups {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(g.commands), cmd.Name()) {
				cmd.GroupID = g.title
			}
		}
	}
}

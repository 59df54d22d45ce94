package writeup

import (
	"slices"
	"strings"
)

// actionHeadings open the sections that say what is to be done, in TASK.md and in ANALYSIS.md.
var actionHeadings = []string{"## Actions", "## What to do"}

// WithActions returns document with the actions of source in place of its own. All else in it stays.
func WithActions(document, source string) string {
	_, actions, _ := cutActions(source)
	before, _, after := cutActions(document)
	for { // a second section of that name would be a way round this
		more, extra, rest := cutActions(after)
		if extra == "" {
			break
		}
		after = more + rest
	}
	return strings.Join(nonEmpty([]string{strings.TrimSpace(before), strings.TrimSpace(actions), strings.TrimSpace(after)}), "\n\n") + "\n"
}

func cutActions(document string) (before, actions, after string) {
	lines := slices.Collect(strings.Lines(document))
	start := slices.IndexFunc(lines, func(line string) bool {
		return slices.ContainsFunc(actionHeadings, func(heading string) bool { return strings.EqualFold(strings.TrimSpace(line), heading) })
	})
	if start < 0 {
		return document, "", ""
	}
	end := start + 1
	for end < len(lines) && !strings.HasPrefix(lines[end], "## ") {
		end++
	}
	return strings.Join(lines[:start], ""), strings.Join(lines[start:end], ""), strings.Join(lines[end:], "")
}

package recall

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"casework/internal/text"
)

// An entry is what stands under one heading of the knowledge base.
type entry struct {
	text    string
	weights map[string]float64
}

var heading = regexp.MustCompile(`^#{1,6}\s+(.+)`)

// readKB reads a Markdown file, or a folder of them, afresh. The entries are named for their file and heading.
func readKB(root string) (map[string]entry, error) {
	entries := map[string]entry{}
	if root == "" {
		return entries, nil
	}
	root, err := filepath.EvalSymlinks(root)
	if err == nil {
		err = filepath.WalkDir(root, func(path string, file fs.DirEntry, err error) error {
			if err != nil || !file.Type().IsRegular() || path != root && filepath.Ext(path) != ".md" {
				return err
			}
			content, err := text.ReadFile(path)
			addEntries(entries, file.Name(), content)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("read the knowledge base: %w", err)
	}
	return entries, nil
}

func addEntries(entries map[string]entry, file, content string) {
	title, body, fenced := "", "", false
	flush := func() {
		if strings.TrimSpace(body) == "" {
			return
		}
		name := file + ": " + title
		for entries[name].text != "" {
			name += "+"
		}
		whole := strings.TrimSpace(title + "\n" + body)
		entries[name] = entry{whole, weigh(title + "\n" + whole)}
	}
	for line := range strings.Lines(content) {
		fenced = fenced != strings.HasPrefix(line, "```")
		if match := heading.FindStringSubmatch(line); match != nil && !fenced {
			flush()
			title, body = strings.TrimSpace(match[1]), ""
		} else {
			body += line
		}
	}
	flush()
}

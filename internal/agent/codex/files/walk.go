package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

type globInput struct {
	Pattern string `json:"pattern" jsonschema:"such as src/**/*.{ts,tsx}; one with no slash matches at any depth"`
	Path    string `json:"path,omitempty" jsonschema:"the folder to search; the working folder by default"`
	Offset  int    `json:"offset,omitempty" jsonschema:"how many results to skip"`
}

func (f folders) glob(ctx context.Context, in globInput) (string, error) {
	base, pattern := doublestar.SplitPattern(in.Pattern)
	if strings.Contains(in.Pattern, "/") {
		pattern = "/" + pattern
	}
	root, start, err := f.locate(absolute(absolute(f[0], in.Path), base))
	if err != nil {
		return "", err
	}
	defer root.Close()
	if _, err := root.Stat(start); base != "." && errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	p := page{skip: max(in.Offset, 0), limit: 500}
	err = walk(ctx, root, start, pattern, func(_ *os.Root, name string) bool { return p.add(f.shown(root, name)) })
	if err != nil {
		return "", err
	}
	return p.result(0)
}

// A rule is a line of a .gitignore, or a pattern in that manner.
type rule struct {
	dir, pattern        string // the pattern is relative to dir, which is "" or ends in a slash
	anchored            bool   // else it is matched with the base name
	negated, folderOnly bool
}

func newRule(dir, line string) rule {
	r := rule{dir: strings.TrimPrefix(dir+"/", "./")}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.folderOnly = strings.CutSuffix(line, "/")
	r.pattern, r.anchored = strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/"), strings.Contains(line, "/")
	return r
}

func (r rule) matches(name string, isDir bool) bool {
	if name = strings.TrimPrefix(name, r.dir); !r.anchored {
		name = path.Base(name)
	}
	return (isDir || !r.folderOnly) && doublestar.MatchUnvalidated(r.pattern, name)
}

// withRulesOf adds those of a folder's .gitignore.
func withRulesOf(root *os.Root, dir string, rules []rule) []rule {
	data, _ := readFile(root, path.Join(dir, ".gitignore")) // without it, more is searched
	rules = slices.Clip(rules)
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\uFEFF")) {
		if line = strings.TrimRight(line, " \r\n"); line != "" && line[0] != '#' && doublestar.ValidatePattern(line) {
			rules = append(rules, newRule(dir, line))
		}
	}
	return rules
}

func ignored(rules []rule, name string, isDir bool) bool {
	for _, r := range slices.Backward(rules) {
		if r.matches(name, isDir) {
			return !r.negated
		}
	}
	return path.Base(name) == ".git"
}

// walk visits in order the regular files under start that match pattern, until visit returns false. It follows no
// link. visit gets the file's own folder, from which it opens quickest, and its name in root.
func walk(ctx context.Context, root *os.Root, start, pattern string, visit func(folder *os.Root, name string) bool) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid glob pattern", pattern)
	}
	wanted := newRule(start, pattern)
	var descend func(dir string, rules []rule) error
	descend = func(dir string, rules []rule) error {
		folder, err := root.OpenRoot(dir + "/.") // so that a named pipe is refused, not opened
		if err != nil {
			return err
		}
		defer folder.Close()
		entries, err := fs.ReadDir(folder.FS(), ".")
		rules = withRulesOf(root, dir, rules)
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case err != nil || ctx.Err() != nil:
				return errors.Join(err, ctx.Err())
			case ignored(rules, name, entry.IsDir()):
			case entry.IsDir():
				if err = descend(name, rules); errors.Is(err, fs.ErrPermission) {
					err = nil
				}
			case entry.Type().IsRegular() && wanted.matches(name, false) != wanted.negated && !visit(folder, name):
				return fs.SkipAll
			}
		}
		return err
	}
	if err := descend(start, inherited(root, start)); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

// inherited returns the rules of the folders above dir.
func inherited(root *os.Root, dir string) []rule {
	if dir == "." {
		return nil
	}
	return withRulesOf(root, path.Dir(dir), inherited(root, path.Dir(dir)))
}

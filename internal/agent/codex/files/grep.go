package files

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
)

// The output modes of Grep.
const (
	showLines  = "content"
	showFiles  = "files_with_matches"
	showCounts = "count"
)

type grepInput struct {
	Pattern    string `json:"pattern" jsonschema:"in RE2 syntax, matched with each line"`
	Path       string `json:"path,omitempty" jsonschema:"a file or folder; the working folder by default"`
	Glob       string `json:"glob,omitempty" jsonschema:"search only files like this, such as *.go"`
	Mode       string `json:"output_mode,omitempty" jsonschema:"content (the default), files_with_matches or count"`
	IgnoreCase bool   `json:"-i,omitempty" jsonschema:"ignore case"`
	Context    int    `json:"-C,omitempty" jsonschema:"how many lines to show before and after each match"`
	Limit      int    `json:"head_limit,omitempty" jsonschema:"how many lines of result to show"`
	Offset     int    `json:"offset,omitempty" jsonschema:"how many lines of result to skip"`
}

// A search is one call of Grep.
type search struct {
	matcher
	mode   string
	around int
	out    page
	buffer []byte
}

func (f folders) grep(ctx context.Context, in grepInput) (string, error) {
	s := search{
		mode: cmp.Or(in.Mode, showLines), around: min(max(in.Context, 0), 100), buffer: make([]byte, 64<<10),
		out: page{skip: max(in.Offset, 0), limit: positive(in.Limit, 250)},
	}
	if !slices.Contains([]string{showLines, showFiles, showCounts}, s.mode) {
		return "", fmt.Errorf("output_mode must be %s, %s or %s", showLines, showFiles, showCounts)
	}
	var err error
	if s.matcher, err = newMatcher(in.Pattern, in.IgnoreCase); err != nil {
		return "", err
	}
	root, start, err := f.locate(in.Path)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, missing := root.Stat(start); missing != nil || !info.IsDir() {
		err = s.file(ctx, root, start, f.shown(root, start), true)
	} else {
		err = walk(ctx, root, start, cmp.Or(in.Glob, "*"), func(folder *os.Root, name string) bool {
			_ = s.file(ctx, folder, path.Base(name), f.shown(root, name), false) // one unreadable file spoils no search
			return !s.out.full
		})
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return "", err
	}
	return s.out.result(0)
}

// file searches one file. One that was named is searched even if it looks binary, as a damaged log does.
func (s *search) file(ctx context.Context, root *os.Root, name, shown string, named bool) error {
	file, err := open(root, name)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	lines, head := scan(file, s.buffer)
	switch {
	case !named && isBinary(head):
	case s.mode != showLines:
		s.count(lines, shown)
	case named:
		s.list(lines, "")
	default:
		s.list(lines, shown)
	}
	return lines.Err()
}

func (s *search) count(lines *bufio.Scanner, file string) {
	n := 0
	for lines.Scan() {
		if s.find(lines.Bytes()) < 0 {
			continue
		}
		if n++; s.mode == showFiles {
			s.out.add(file)
			return
		}
	}
	if n > 0 {
		s.out.add(fmt.Sprintf("%s:%d", file, n))
	}
}

// list writes "file:12:match" and "file-13-context", with "--" where lines are left out between them.
func (s *search) list(lines *bufio.Scanner, file string) {
	last := 0 // the number of the line last written
	write := func(n int, mark, line string) {
		if s.around > 0 && s.out.seen > 0 && (last == 0 || n > last+1) {
			s.out.add("--")
		}
		last, line = n, fmt.Sprint(n, mark, line)
		if file != "" {
			line = file + mark + line
		}
		s.out.add(line)
	}
	recent := make([][]byte, s.around) // a ring of the lines before this one
	until := 0                         // the last line of the latest match's context
	for n := 1; !s.out.full && lines.Scan(); n++ {
		line := lines.Bytes()
		switch at := s.find(line); {
		case at >= 0:
			for before := max(last+1, n-s.around); before < n; before++ {
				write(before, "-", excerpt(recent[before%s.around], 0))
			}
			write(n, ":", excerpt(line, at))
			until = n + s.around
		case n <= until:
			write(n, "-", excerpt(line, 0))
		case s.around > 0:
			recent[n%s.around] = append(recent[n%s.around][:0], line...)
		}
	}
}

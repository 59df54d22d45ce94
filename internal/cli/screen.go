package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"casework/internal/text"
)

// A screen writes for people: in colour and wrapped on a terminal, as plain lines anywhere else.
type screen struct {
	w     io.Writer
	width int // 0 unless it is a terminal
	color bool
}

func newScreen(w io.Writer) screen {
	s := screen{w: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		if s.width, _, _ = term.GetSize(int(f.Fd())); s.width <= 0 {
			s.width = 80
		}
		s.color = os.Getenv("NO_COLOR") == ""
	}
	return s
}

// story is where progress goes: out of the way of JSON.
func (s *session) story() screen {
	if s.json {
		return newScreen(s.stderr)
	}
	return newScreen(s.stdout)
}

var (
	green  = ansi.Style{}.ForegroundColor(ansi.Green)
	yellow = ansi.Style{}.ForegroundColor(ansi.Yellow)
	red    = ansi.Style{}.ForegroundColor(ansi.Red)
	faint  = ansi.Style{}.Faint()
)

func (s screen) paint(style ansi.Style, plain string) string {
	if !s.color {
		return plain
	}
	return style.Styled(plain)
}

func (s screen) bold(plain string) string { return s.paint(ansi.Style{}.Bold(), plain) }

// line writes what casework itself composed.
func (s screen) line(parts ...string) { fmt.Fprintln(s.w, strings.Join(parts, " ")) }

const widestProse = 110

// item writes text from anywhere after a mark, with its later lines indented so that none can pass for casework's own.
func (s screen) item(mark, untrusted string) {
	indent := ansi.StringWidth(mark) + 1
	body := strings.TrimSpace(text.Plain(untrusted))
	if s.width > 0 {
		body = ansi.Wrap(body, max(20, min(s.width, widestProse)-indent), "")
	}
	s.line(mark, strings.ReplaceAll(body, "\n", "\n"+strings.Repeat(" ", indent)))
}

// section writes a heading and its items, if it has any.
func (s screen) section(heading, mark string, items ...string) {
	if strings.Join(items, "") == "" {
		return
	}
	s.line("\n" + s.bold(heading))
	for _, item := range items {
		s.item(mark, item)
	}
}

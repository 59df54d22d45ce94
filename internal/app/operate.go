package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"casework/internal/cases"
	"casework/internal/home"
	"casework/internal/secret"
	"casework/internal/text"
	"casework/internal/ticket"
)

// Approve says yes to one version of a case's question. TASK.md is taken in as it stands, with the operator's edits.
func (a *App) Approve(ctx context.Context, key string, c *cases.Case, approval cases.Approved) error {
	if q := c.Question; q != nil && (q.Kind == cases.AskTask || !c.Fix.Approved) {
		task, err := text.ReadFile(a.Home.Case(c.ID).Path(home.TaskFile))
		if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(task) == "" {
			return fmt.Errorf("%s is missing or empty, and it is what would be approved; put it back, or retry the case with a note",
				a.Home.Case(c.ID).Path(home.TaskFile))
		} else if err != nil {
			return err
		}
		approval.Task = secret.Scrub(task)
	}
	return a.Engine.Submit(ctx, key, c.ID, approval)
}

// Retry takes a case up again. The note and the attachments, if any, go to the agent.
func (a *App) Retry(ctx context.Context, key string, c *cases.Case, by, note string, attachments []string) error {
	names, err := ticket.Attach(a.Home.Case(c.ID), attachments)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		note = strings.TrimSpace(note + "\n\nNewly attached: " + text.Line(strings.Join(names, ", "), 2000))
	}
	return a.Engine.Submit(ctx, key, c.ID, cases.Retried{By: by, Note: secret.Scrub(note)})
}

package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"casework/internal/agent"
	"casework/internal/cases"
	"casework/internal/gateway"
	"casework/internal/git"
	"casework/internal/guard"
	"casework/internal/prompt"
	"casework/internal/proof"
	"casework/internal/report"
	"casework/internal/style"
	"casework/internal/text"
	"casework/internal/turn"
	"casework/internal/workspace"
)

// enter puts the worktree at a commit, and returns the view from inside it.
func (s *Steps) enter(ctx context.Context, c *cases.Case, site *site, setupAt, commit string) (workspace.View, error) {
	if err := site.bench.Prepare(ctx, site.worktree, setupAt, commit); err != nil {
		return workspace.View{}, site.explain(err)
	}
	view, err := s.view(ctx, c)
	if err != nil {
		return view, err
	}
	i := slices.IndexFunc(view.Scene.Repos, func(r prompt.Repo) bool { return r.Name == site.Name })
	view.Scene.Repos[i].Dir, view.Scene.Repos[i].Commit = site.worktree, commit
	view.Dirs = slices.Insert(slices.Delete(view.Dirs, i, i+1), 0, site.worktree)
	return view, nil
}

type shellInput struct {
	Command string `json:"command" jsonschema:"A shell command. It starts in the repository's root."`
}

func (s *Steps) shell(c *cases.Case, site *site) gateway.Tool {
	const about = "Run a command in the worktree, in a sandbox with no network. Each call is a fresh shell."
	return gateway.NewTool("shell", about, func(ctx context.Context, in shellInput) (string, error) {
		s.Doing(c, "the agent is running "+in.Command)
		result, err := site.bench.Shell(ctx, site.worktree, in.Command)
		switch {
		case err != nil:
			return "", err
		case result.TimedOut:
			return result.Output, errors.New("the command timed out")
		case result.ExitCode != 0:
			return result.Output, fmt.Errorf("exit status %d", result.ExitCode)
		}
		return result.Output, nil
	}).AsWrite()
}

// Edit has the agent make or revise the change, commits what it left, and applies the checks that need no build.
func (s *Steps) Edit(ctx context.Context, c *cases.Case) (cases.Event, error) {
	change := c.Fix.Current()
	site, err := s.site(ctx, c, change.Base.Repo)
	if err != nil {
		return nil, err
	}
	view, err := s.enter(ctx, c, site, change.SetupAt, change.Head())
	if err != nil {
		return nil, err
	}
	houseStyle, err := workspace.Document(s.Config.Projects[c.Project].MRStyle, style.Default)
	if err != nil {
		return nil, err
	}
	var brief prompt.Brief = prompt.Revise{Feedback: change.Feedback, Replies: c.Replies}
	if change.Conversation == "" {
		brief = prompt.Implement{
			Scene: view.Scene, Repo: site.Name, Task: c.Fix.Task, Plan: *c.Fix.Design, Style: houseStyle, Verify: site.Settings.Verify,
		}
	}
	reply, err := turn.Ask[report.Edit](ctx, s.Runner, c, turn.Turn{
		Role: agent.Implementer, Brief: brief, Access: agent.EditFiles, Dirs: view.Dirs, Tools: append(view.Tools, s.shell(c, site)),
		Time: s.Config.Implementation.Time, Thread: "change-" + site.Name, Resume: change.Conversation,
	}, nil)
	if err != nil {
		return nil, err
	}

	edit := reply.Answer
	done := cases.Edited{
		Edit: edit, Conversation: reply.Conversation, Heard: len(c.Replies),
		StyleFaults: style.Check(houseStyle, edit.Title, edit.Description, edit.Changes),
	}
	done.Commit, err = site.Clone.Worktree(site.worktree).Commit(ctx, change.Base.Commit, commitMessage(edit), git.Author{})
	if errors.Is(err, git.ErrNoChange) {
		return done, nil
	} else if err != nil {
		return nil, err
	}
	if done.Refusals, done.Protected, err = s.guard(ctx, site, change.Base.Commit, done.Commit); err != nil {
		return nil, err
	}
	done.Manifests, err = site.changedManifests(ctx, change.SetupAt, done.Commit)
	return done, err
}

func commitMessage(edit report.Edit) string {
	return style.Inert(text.Line(edit.Title, 200) + "\n\n" + edit.Description)
}

func (s *Steps) guard(ctx context.Context, site *site, from, to string) (refusals, protected []string, err error) {
	changes, err := site.Clone.Changes(ctx, from, to)
	result := guard.Check(changes, guard.Rules{MaxFileKB: s.Config.Implementation.MaxFileKB, Protected: site.Settings.Protected})
	for _, refusal := range result.Refusals {
		refusals = append(refusals, refusal.String())
	}
	return refusals, result.Protected, err
}

func (s *site) changedManifests(ctx context.Context, from, to string) ([]string, error) {
	if s.Settings.Setup != nil && len(s.Settings.Setup) == 0 {
		return nil, nil // nothing would run
	}
	changes, err := s.Clone.Changes(ctx, from, to)
	var manifests []string
	for _, change := range changes {
		if proof.IsManifest(change.Path) {
			manifests = append(manifests, change.Path)
		}
	}
	return manifests, err
}

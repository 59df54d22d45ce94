package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"casework/internal/cases"
	"casework/internal/config"
	"casework/internal/git"
	"casework/internal/text"
	"casework/internal/ticket"
)

// A Request asks for a new case.
type Request struct {
	Text        string // as ticket.Read returned it
	By          string
	Attachments []string
	Project     string   // may be left out if the repositories tell, or there is only one
	Repos       []string // folders, or names of the project's repositories; none means all of those, or else "."

	Task, Auto bool // as in cases.Opened
	Verify     []string
}

// OpenCase starts a case for an operator. It returns its id, and anything that the operator should know.
func (a *App) OpenCase(ctx context.Context, r Request) (id string, remarks []string, err error) {
	project, repos, remarks, err := a.chooseRepos(ctx, r)
	if err != nil {
		return "", nil, err
	}
	if r.Task && len(repos) == 0 {
		return "", nil, fmt.Errorf("a task needs a repository, and the project %s has none; give one with --repo", project)
	}
	t := ticket.Ticket{Text: r.Text, From: r.By, Received: a.Now()}
	id = t.NewID()
	folder := a.Home.Case(id)
	if err = t.Save(folder); err == nil {
		_, err = ticket.Attach(folder, r.Attachments)
	}
	if err == nil {
		err = a.Engine.Open(ctx, "open/"+id, cases.Opened{
			ID: id, Project: project, Title: t.Title(), Repos: repos, Requested: true, Task: r.Task, Auto: r.Auto, Verify: r.Verify,
		})
	}
	if err != nil {
		os.RemoveAll(folder.Path())
	}
	return id, remarks, err
}

func (a *App) chooseRepos(ctx context.Context, r Request) (project string, repos []cases.Repo, remarks []string, err error) {
	projects := slices.Sorted(maps.Keys(a.Config.Projects))
	project = r.Project
	if project != "" && !slices.Contains(projects, project) {
		return "", nil, nil, fmt.Errorf("the configuration has no project %q; it has: %s", project, cmp.Or(strings.Join(projects, ", "), "none"))
	}
	if project == "" && len(projects) == 1 {
		project = projects[0]
	}
	given := r.Repos
	if configured := a.Config.Projects[project].Repos; len(given) == 0 && len(configured) > 0 {
		given = slices.Sorted(maps.Keys(configured))
	} else if len(given) == 0 {
		given = []string{"."}
	}

	for _, name := range given {
		repo := cases.Repo{Name: name}
		if _, configured := a.Config.Projects[project].Repos[name]; !configured {
			local, err := inspect(ctx, name)
			if err != nil {
				return "", nil, nil, err
			}
			repo = cases.Repo{Name: folderName(local.Root), Path: local.Root, Ref: local.Branch, Commit: local.Commit}
			for _, p := range projects {
				if known := recognise(a.Config.Projects[p], local); known != "" && (project == "" || project == p) {
					project, repo.Name = p, known
				}
			}
			if local.Dirty {
				remarks = append(remarks, fmt.Sprintf(
					"%s has uncommitted work. casework reads the commit %.10s, and will not see it.", local.Root, local.Commit))
			}
		}
		if slices.ContainsFunc(repos, func(r cases.Repo) bool { return r.Name == repo.Name }) {
			return "", nil, nil, fmt.Errorf("two of the repositories are called %s; name them apart in the configuration", repo.Name)
		}
		repos = append(repos, repo)
	}
	if project == "" && len(projects) > 1 {
		remarks = append(remarks, "No project has this repository, so no project's SOP or tools are used. --project chooses one.")
	}
	return project, repos, remarks, nil
}

func inspect(ctx context.Context, dir string) (git.Local, error) {
	local, err := git.Inspect(ctx, dir)
	switch {
	case errors.Is(err, git.ErrNotRepository):
		return local, fmt.Errorf("%w; run casework inside a repository, or name one with --repo", err)
	case errors.Is(err, git.ErrNoCommit):
		return local, fmt.Errorf("%w; casework reads commits, so commit the code first", err)
	}
	return local, err
}

func folderName(root string) string {
	name := filepath.Base(root)
	if config.PlainName(name) {
		return name
	}
	return cmp.Or(text.Slug(name, 40), "repo")
}

// recognise returns the name under which a project knows the user's checkout, or "".
func recognise(project config.Project, local git.Local) string {
	same := func(a, b string) bool { return strings.TrimSuffix(a, ".git") == strings.TrimSuffix(b, ".git") }
	for _, name := range slices.Sorted(maps.Keys(project.Repos)) {
		url := project.Repos[name].URL
		if path, _ := filepath.EvalSymlinks(url); path == local.Root || same(url, local.Origin) {
			return name
		}
	}
	return ""
}

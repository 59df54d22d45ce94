// Package workspace sets the scene for a case's agents: its project's repositories, cloned and checked out, its
// attachments, and the tools that go with them.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"casework/internal/cases"
	"casework/internal/config"
	"casework/internal/gateway"
	"casework/internal/git"
	"casework/internal/home"
	"casework/internal/text"
)

// A Workspace serves all the cases of one process.
type Workspace struct {
	home   home.Home
	config *config.Config

	mu      sync.Mutex
	servers map[serverName]*gateway.Upstream // kept warm between runs
}

type serverName struct{ project, name string }

// New returns a workspace.
func New(h home.Home, cfg *config.Config) *Workspace {
	return &Workspace{home: h, config: cfg, servers: map[serverName]*gateway.Upstream{}}
}

// Close ends the tool servers.
func (w *Workspace) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	var closing sync.WaitGroup
	for _, server := range w.servers {
		closing.Go(server.Close)
	}
	closing.Wait()
}

// Server returns one of a project's MCP servers.
func (w *Workspace) Server(project, name string) *gateway.Upstream {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := serverName{project, name}
	if w.servers[key] == nil {
		w.servers[key] = gateway.NewUpstream(name, w.config.Projects[project].MCP[name])
	}
	return w.servers[key]
}

// A Repo is one of a case's repositories, with casework's clone of it.
type Repo struct {
	cases.Repo
	Settings config.Repo
	Clone    *git.Clone
	Cache    string // for dependencies and build products
}

// Repo opens one of a case's repositories.
func (w *Workspace) Repo(ctx context.Context, c *cases.Case, name string) (*Repo, error) {
	r := &Repo{Repo: c.Repo(name), Settings: w.config.Projects[c.Project].Repos[name]}
	source := r.Path
	if source == "" {
		source = r.Settings.URL
	}
	if source == "" {
		return nil, cases.Failed{
			Cause:  fmt.Sprintf("the configuration has no repository %s in the project %s", name, c.Project),
			Remedy: "give the same --config as when the case was opened",
		}
	}
	dir := w.home.Repo(name, source)
	r.Cache = filepath.Join(dir, "cache")
	var err error
	r.Clone, err = git.Open(ctx, filepath.Join(dir, "clone.git"), git.Remote{URL: source})
	return r, err
}

// Target returns the branch that a change to the repository is for.
func (r *Repo) Target(ctx context.Context) (string, error) {
	switch {
	case r.Path != "" && r.Ref == "": // a detached HEAD
		return r.Commit, nil
	case r.Path != "":
		return r.Ref, nil
	case r.Settings.Target != "":
		return r.Settings.Target, nil
	}
	branch, err := r.Clone.DefaultBranch(ctx)
	return branch, r.Trouble(err)
}

// Fetch returns the commit that ref now names.
func (r *Repo) Fetch(ctx context.Context, ref string) (string, error) {
	commit, err := r.Clone.Fetch(ctx, ref)
	return commit, r.Trouble(err)
}

// Trouble explains an error from the repository's remote.
func (r *Repo) Trouble(err error) error {
	cause := fmt.Sprintf("repository %s: %v", r.Name, err)
	switch {
	case errors.Is(err, git.ErrNetwork):
		return cases.Failed{Cause: cause, Remedy: "check the network and the repository's url", Passing: true}
	case errors.Is(err, git.ErrAuth):
		return cases.Failed{Cause: cause, Remedy: "renew the key or token that git uses for it", Passing: true}
	case errors.Is(err, git.ErrNotFound), errors.Is(err, git.ErrNotRepository):
		return cases.Failed{Cause: cause, Remedy: "put it back, or correct its url, target and deployed_ref"}
	}
	return err
}

// Document reads one of a project's own files, afresh each time. With no path it returns the built-in text.
func Document(path, builtIn string) (string, error) {
	if path == "" {
		return builtIn, nil
	}
	content, err := text.ReadFile(path)
	if err != nil {
		return "", cases.Failed{Cause: err.Error(), Remedy: "correct that path in the configuration", Passing: true}
	}
	return content, nil
}

// keepCheckouts is how long a shared checkout stays after its last use. One that is needed again is made again.
const keepCheckouts = 72 * time.Hour

// Prune removes the shared checkouts that no case has used for some days.
func (w *Workspace) Prune(now time.Time) error {
	entries, err := os.ReadDir(w.home.Path("checkouts"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if info, gone := entry.Info(); gone != nil || now.Sub(info.ModTime()) < keepCheckouts {
			continue
		}
		// A checkout that exists is taken to be whole, so it must vanish in one step.
		trash := w.home.Path("checkouts", "old-"+entry.Name())
		if os.Rename(w.home.Path("checkouts", entry.Name()), trash) == nil {
			err = errors.Join(err, os.RemoveAll(trash))
		}
	}
	return err
}

// Warm starts a project's tool servers in the background, so that they are ready for the first round. One that fails
// is tried again, and reported, then.
func (w *Workspace) Warm(project string) {
	for name := range w.config.Projects[project].MCP {
		go func() { _ = w.Server(project, name).Probe(context.Background()) }()
	}
}

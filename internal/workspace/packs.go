package workspace

import (
	"context"
	"os"
	"strings"

	"casework/internal/cases"
	"casework/internal/home"
)

// Where a case can move to another machine, each commit that casework makes is also packed into the case's folder,
// as <base>-<commit>, and so moves with it.

func (w *Workspace) packs(c *cases.Case, r *Repo) home.Folder {
	return home.Folder(w.home.Case(c.ID).Path("commits", r.Name))
}

// Keep makes a new commit follow its case.
func (w *Workspace) Keep(ctx context.Context, c *cases.Case, r *Repo, base, commit string) error {
	if !w.config.Portable() {
		return nil
	}
	pack, err := r.Clone.Pack(ctx, base, commit)
	if err != nil {
		return err
	}
	return w.packs(c, r).Write(base+"-"+commit, pack)
}

// Restore makes sure that this machine's clone has some commits of a case. Any of them may be "".
func (w *Workspace) Restore(ctx context.Context, c *cases.Case, r *Repo, commits ...string) error {
	for _, commit := range commits {
		if w.config.Portable() && commit != "" && !r.Clone.Has(ctx, commit) {
			if err := r.unpack(ctx, w.packs(c, r), commit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repo) unpack(ctx context.Context, packs home.Folder, commit string) error {
	files, _ := os.ReadDir(packs.Path()) // none, before the first commit
	for _, file := range files {
		base, packed := strings.CutSuffix(file.Name(), "-"+commit)
		if !packed {
			continue
		}
		if _, err := r.Fetch(ctx, base); err != nil {
			return err
		}
		pack, err := os.ReadFile(packs.Path(file.Name()))
		if err != nil {
			return err
		}
		return r.Clone.Unpack(ctx, string(pack), commit)
	}
	_, err := r.Fetch(ctx, commit) // it is not one of casework's
	return err
}

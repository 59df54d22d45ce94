package git

import "context"

// Conflict reports whether two commits would conflict if they were merged. It touches no worktree.
func (c *Clone) Conflict(ctx context.Context, a, b string) (bool, error) {
	if err := checkIDs(a, b); err != nil {
		return false, err
	}
	err := c.git().run(ctx, "merge-tree", "--write-tree", "--name-only", a, b)
	if saidNo(err) {
		return true, nil
	}
	return false, err
}

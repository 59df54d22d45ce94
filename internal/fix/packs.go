package fix

import (
	"context"
	"os"
	"strings"

	"casework/internal/cases"
)

// Where a case can move to another machine, each commit that casework makes is also packed into the case's folder,
// as <base>-<commit>, and so moves with it.

func (s *site) keep(ctx context.Context, base, commit string) error {
	if !s.portable {
		return nil
	}
	pack, err := s.Clone.Pack(ctx, base, commit)
	if err != nil {
		return err
	}
	return s.packs.Write(base+"-"+commit, pack)
}

// restore makes sure that this machine's clone has the commits that the change, which may be nil, goes on from.
func (s *site) restore(ctx context.Context, change *cases.Change) error {
	if !s.portable || change == nil {
		return nil
	}
	wanted := []string{change.SetupAt, change.Commit}
	if change.Pushed != "" {
		wanted = nil
	}
	if change.Duty != nil && change.Duty.Draft != nil {
		wanted = append(wanted, change.Duty.Draft.SetupAt, change.Duty.Draft.Commit)
	}
	if change.Push != nil {
		wanted = append(wanted, change.Push.From, change.Push.Tip)
	}
	for _, commit := range wanted {
		if commit != "" && !s.Clone.Has(ctx, commit) {
			if err := s.unpack(ctx, commit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *site) unpack(ctx context.Context, commit string) error {
	packs, _ := os.ReadDir(s.packs.Path()) // none, before the first commit
	for _, file := range packs {
		base, packed := strings.CutSuffix(file.Name(), "-"+commit)
		if !packed {
			continue
		}
		if _, err := s.Fetch(ctx, base); err != nil {
			return err
		}
		pack, err := os.ReadFile(s.packs.Path(file.Name()))
		if err != nil {
			return err
		}
		return s.Clone.Unpack(ctx, string(pack), commit)
	}
	_, err := s.Fetch(ctx, commit) // it is not one of casework's, or it has been pushed
	return err
}

package shelf

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"casework/internal/git"
	"casework/internal/secret"
)

// Put makes files the new local version of a shelf, unless they are that already. For a folder, give os.DirFS.
//
// keep, if not nil, is asked about each file and folder by its path. Links and .git are always left out. Each file
// is scrubbed of secrets, but for pictures and git packs.
func (s *Store) Put(ctx context.Context, name string, files fs.FS, keep func(path string) bool) (changed bool, err error) {
	err = s.clone.Locked(ctx, localLock, func() error {
		shelf, err := s.Get(ctx, name)
		if err != nil {
			return err
		}
		draft, err := s.clone.Draft(ctx, string(shelf.Local))
		if err != nil {
			return err
		}
		if err := fill(draft, files, keep); err != nil {
			return fmt.Errorf("read the files of %s: %w", name, err)
		}
		// Were it not for the random word, two machines could make the very same commit, and both win.
		commit, err := draft.Commit(ctx, "Update "+name+"\n\nVersion: "+rand.Text()+"\n")
		if errors.Is(err, git.ErrNoChange) {
			return nil
		} else if err != nil {
			return err
		}
		changed = true
		return s.set(ctx, localRefs+name, Version(commit))
	})
	return changed && err == nil, err
}

func fill(draft *git.Draft, files fs.FS, keep func(string) bool) error {
	return fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == ".":
			return err
		case strings.EqualFold(entry.Name(), ".git") || keep != nil && !keep(path):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case err == nil && entry.Type().IsRegular():
			err = add(draft, files, path, entry)
		}
		if errors.Is(err, fs.ErrNotExist) { // removed since its folder was read
			return nil
		}
		return err
	})
}

func add(draft *git.Draft, files fs.FS, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	content, err := fs.ReadFile(files, path)
	if err != nil {
		return err
	}
	mode := git.Regular
	if info.Mode()&0o100 != 0 {
		mode = git.Executable
	}
	draft.Add(path, mode, scrubbed(content))
	return nil
}

// scrubbed returns a file as it is shelved. A log with a few NULs in it is still text, so only what is known to break
// is spared: a pack of commits, or a picture.
func scrubbed(content []byte) []byte {
	if bytes.HasPrefix(content, []byte("PACK\x00")) || strings.HasPrefix(http.DetectContentType(content), "image/") {
		return content
	}
	return []byte(secret.Scrub(string(content)))
}

// isScrubbedCopy reports whether one file is another with its secrets taken out.
func isScrubbedCopy(path, original string) bool {
	ours, err := os.ReadFile(original)
	if err != nil {
		return false
	}
	theirs, err := os.ReadFile(path)
	return err == nil && !bytes.Equal(ours, theirs) && bytes.Equal(scrubbed(ours), theirs)
}

// Files returns the paths of a version's files, in order.
func (s *Store) Files(ctx context.Context, v Version) ([]string, error) {
	return s.clone.ListFiles(ctx, string(v))
}

// Read returns one file of a version, or fs.ErrNotExist.
func (s *Store) Read(ctx context.Context, v Version, path string) ([]byte, error) {
	return s.clone.ReadFile(ctx, string(v), path)
}

// Extract writes the files of a version into dir, which it makes if need be. Each replaces its namesake in one step,
// unless that is its unscrubbed original, and other files stay. It writes no link. Only one Extract into
// a folder may run at once.
func (s *Store) Extract(ctx context.Context, v Version, dir string) error {
	dir = filepath.Clean(dir)
	scratch := filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".extracting")
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := s.clone.Checkout(ctx, string(v), scratch); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(scratch), ".", func(path string, entry fs.DirEntry, err error) error {
		from, to := filepath.Join(scratch, path), filepath.Join(dir, path)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(to, 0o700)
		case !entry.Type().IsRegular() || isScrubbedCopy(from, to):
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if err := os.Chmod(from, 0o600|info.Mode()&0o100); err != nil {
			return err
		}
		return os.Rename(from, to)
	})
}

package engine

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"casework/internal/cases"
	"casework/internal/home"
	"casework/internal/store"
)

// Where machines share the database, it holds each case's folder too, and every machine has a copy. What a step wrote
// is stored in the transaction that commits the step, so the files are fenced as the case is.

// manifestFile records what this machine's copy held when it last agreed with the database.
const manifestFile = ".manifest"

type manifest map[string]stamp

type stamp struct {
	Digest   string    `json:"digest"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

func (s stamp) matches(info fs.FileInfo) bool {
	return s.Size == info.Size() && s.Modified.Equal(info.ModTime())
}

func readManifest(folder home.Folder) manifest {
	m := manifest{}
	_ = folder.ReadJSON(manifestFile, &m) // without one, every file is taken to differ
	return m
}

// FetchFiles brings this machine's copy of a case's folder up to date.
func (e *Engine) FetchFiles(ctx context.Context, id string) error {
	if !e.Store.Shared() {
		return nil
	}
	files, err := e.Store.Files(ctx, id)
	if err != nil {
		return err
	}
	folder := e.Home.Case(id)
	if err := os.MkdirAll(folder.Path(home.AttachmentsDir), 0o700); err != nil {
		return err
	}
	had, has := readManifest(folder), manifest{}
	changed := len(had) != len(files)
	for _, f := range files {
		if has[f.Name] = had[f.Name]; had[f.Name].Digest == f.Digest || !filepath.IsLocal(f.Name) {
			continue
		}
		content, err := e.Store.ReadFile(ctx, id, f.Name)
		if err == nil {
			err = folder.Copy(f.Name, bytes.NewReader(content))
		}
		if err != nil {
			return fmt.Errorf("fetch %s: %w", f.Name, err)
		}
		info, err := os.Stat(folder.Path(f.Name))
		if err != nil {
			return err
		}
		has[f.Name], changed = stamp{f.Digest, info.Size(), info.ModTime()}, true
	}
	for name := range had {
		if _, kept := has[name]; !kept {
			os.Remove(folder.Path(name))
		}
	}
	if !changed {
		return nil
	}
	return folder.WriteJSON(manifestFile, has)
}

// shareFiles stores the files that came with an event. Call what it returns once the transaction has committed.
func (e *Engine) shareFiles(ctx context.Context, tx store.Tx, id string, event cases.Event) (func() error, error) {
	switch event.(type) {
	case cases.Opened, cases.Done, cases.Retried, cases.Replied, cases.Imported, cases.ProposalMoved:
		if e.Store.Shared() {
			return StoreFiles(ctx, tx, e.Home.Case(id), id)
		}
	}
	return func() error { return nil }, nil
}

// ShareFiles stores what has changed in a case's folder outside any step.
func (e *Engine) ShareFiles(ctx context.Context, id string) error {
	var shared func() error
	err := e.Store.Tx(ctx, func(tx store.Tx) (err error) {
		shared, err = e.shareFiles(ctx, tx, id, cases.Done{})
		return err
	})
	if err != nil {
		return err
	}
	return shared()
}

// StoreFiles writes what has changed in a case's folder to the database. Call what it returns once tx has committed.
func StoreFiles(ctx context.Context, tx store.Tx, folder home.Folder, id string) (func() error, error) {
	had, has := readManifest(folder), manifest{}
	changed := false
	err := folder.Walk(func(name string, info fs.FileInfo) error {
		if has[name] = had[name]; had[name].matches(info) {
			return nil
		}
		content, err := os.ReadFile(folder.Path(name))
		if errors.Is(err, fs.ErrNotExist) { // a running step's
			return nil
		} else if err != nil {
			return err
		}
		has[name], changed = stamp{fmt.Sprintf("%.16x", sha256.Sum256(content)), info.Size(), info.ModTime()}, true
		return tx.WriteFile(ctx, id, store.File{Name: name, Digest: has[name].Digest}, content)
	})
	for name := range had {
		if _, kept := has[name]; !kept && err == nil {
			err, changed = tx.RemoveFile(ctx, id, name), true
		}
	}
	return func() error {
		if !changed {
			return nil
		}
		return folder.WriteJSON(manifestFile, has)
	}, err
}

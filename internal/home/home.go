// Package home lays out casework's folder. Nothing stored names the home itself, so it can be moved.
//
//	casework.yaml, casework.db
//	cases/<case>/            the readable form of a case; runs/ holds each agent run
//	repos/<name>-<hash>/     casework's own clone of a repository, and its build caches
//	checkouts/<commit>/      read-only trees that investigations share
//	work/<case>/             worktrees, while a fix is under way
//	locks/, logs/
package home

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// A Home is the absolute path of casework's folder.
type Home string

// Find returns $CASEWORK_HOME, or else ~/.casework.
func Find() (Home, error) {
	if dir := os.Getenv("CASEWORK_HOME"); dir != "" {
		return At(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set CASEWORK_HOME to a folder that casework may use", err)
	}
	return At(filepath.Join(user, ".casework"))
}

// At returns the home at dir, which it creates if need be and makes private to this user.
func At(dir string) (Home, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, "locks"), 0o700)
	}
	if err == nil {
		err = os.Chmod(dir, 0o700)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir) // agents and sandboxes report real paths
	}
	if err != nil {
		return "", fmt.Errorf("cannot use casework's home: %w; mend that, or set CASEWORK_HOME to another folder", err)
	}
	return Home(dir), nil
}

// Path returns a path inside the home.
func (h Home) Path(names ...string) string {
	return filepath.Join(string(h), filepath.Join(names...))
}

// Case returns a case's folder.
func (h Home) Case(id string) Folder { return Folder(h.Path("cases", id)) }

// Repo returns the folder for the repository at url.
func (h Home) Repo(name, url string) string {
	return h.Path("repos", fmt.Sprintf("%s-%.6x", name, sha256.Sum256([]byte(url))))
}

// A Folder is a case's folder, or a run's within it.
type Folder string

// The files of a case that people open.
const (
	MessageFile    = "message.json"
	SlateFile      = "kickoff_precommitment.json"
	AnalysisFile   = "ANALYSIS.md"
	TaskFile       = "TASK.md"
	PlanFile       = "PLAN.md"
	MRFile         = "MR.md"
	AttachmentsDir = "attachments"
)

// Path returns a path inside the folder.
func (f Folder) Path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

// Run returns the folder of one of the case's runs.
func (f Folder) Run(name string) Folder { return Folder(f.Path("runs", name)) }

// Write replaces a file in one step, so that neither a crash nor a full disk leaves half of it.
func (f Folder) Write(name, content string) error { return f.Copy(name, strings.NewReader(content)) }

// WriteJSON is Write for a value.
func (f Folder) WriteJSON(name string, value any) error {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(value); err != nil {
		return err
	}
	return f.Write(name, b.String())
}

// ReadJSON reads what WriteJSON wrote.
func (f Folder) ReadJSON(name string, value any) error {
	data, err := os.ReadFile(f.Path(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", f.Path(name), err)
	}
	return nil
}

// Copy is Write for a stream.
func (f Folder) Copy(name string, content io.Reader) error {
	path := f.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(filepath.Dir(path), ".writing-")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = io.Copy(tmp, content)
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return os.Rename(tmp.Name(), path)
}

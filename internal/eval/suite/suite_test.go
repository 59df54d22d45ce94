package suite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"casework/internal/testkit/gittest"
)

const (
	truth   = "truth: {kind: our_code, cause: A slip.}\n"
	commits = "repo: {commits: [{from: commits/1, message: Start, date: 2026-01-01T00:00:00Z}]}\n"
)

func write(t *testing.T, yaml string, more gittest.Files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "an incident é")
	folder := gittest.At(t, dir)
	folder.Write(gittest.Files{incidentFile: yaml, "ticket.md": "It broke", "commits/1/a.sh": "one\n"})
	folder.Write(more)
	return dir
}

func open(t *testing.T, dir string) (Incident, Code) {
	t.Helper()
	incidents, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	code, err := incidents[0].Code(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return incidents[0], code
}

func TestAFaultNamesItsFileAndField(t *testing.T) {
	for yaml, want := range map[string]string{
		"":                                              "incident.yaml: truth.kind must be one of",
		"truth: {kind: our_code}":                       "incident.yaml: truth.cause must",
		truth + "tset: x":                               `incident.yaml:2: unknown field "tset"`,
		"truth:\n  files: a.sh":                         "in `files: a.sh`",
		"truth: [":                                      "incident.yaml:1:",
		truth + "test: sh t.sh":                         "incident.yaml: test needs a repo",
		truth + commits + "test: sh t.sh":               "incident.yaml: test needs its files",
		truth + "repo: {name: x}":                       "incident.yaml: repo needs either",
		truth + "repo: {url: x}":                        "incident.yaml: repo.commit must",
		truth + "repo: {commits: [{}]}":                 "incident.yaml: repo.commits[0].date must",
		"truth: {commits: [commits/9]}":                 `incident.yaml: truth.commits has "commits/9"`,
		"truth: {decoys: {files: [../a]}}":              `incident.yaml: truth.decoys.files has "../a"`,
		"truth: {kind: unknowable, files: [a]}":         "incident.yaml: truth.files and truth.commits are only",
		truth + "repo: {commits: [{from: commits/..}]}": "incident.yaml: repo.commits[0].from must",
		truth + "repo: {url: gone, commit: abcdef0}":    "incident.yaml: repo.url at repo.commit:",
		commits + "truth: {kind: our_code, cause: x, files: [typo.sh]}": `incident.yaml: truth.files has "typo.sh"`,
	} {
		incidents, err := Load(filepath.Dir(write(t, yaml, nil)))
		if err == nil {
			_, err = incidents[0].Code(t.Context(), t.TempDir())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", yaml, err, want)
		}
	}
}

func TestCommitsBecomeTheSameRepositoryEverywhere(t *testing.T) {
	const yaml = "\uFEFFrepo:\r\n  setup: []\r\n  commits:\r\n" + `
    - {from: commits/1, message: Start, date: 2026-01-01T00:00:00Z}
    - {from: commits/2.patch, message: Slip, date: 2026-01-02T00:00:00Z}
truth: {kind: our_code, cause: A slip., commits: [commits/2.patch], decoys: {commits: [0123456, 1234e56]}}`
	patch := gittest.Files{"commits/2.patch": "--- a/a.sh\n+++ b/a.sh\n@@ -1 +1 @@\n-one\n+two\n"}
	in, code := open(t, write(t, yaml, patch))
	_, again := open(t, write(t, yaml, patch))
	if code.Head != again.Head || code.Truth.Commits[0] != code.Head {
		t.Errorf("heads %s and %s, guilty %s", code.Head, again.Head, code.Truth.Commits)
	}
	if got := strings.Join(code.Truth.Decoys.Commits, " "); got != "0123456 1234e56" {
		t.Errorf("ids that look like numbers became %s", got)
	}
	if in.Repo.Setup == nil || in.Repo.Verify != nil {
		t.Errorf("setup %#v, verify %#v", in.Repo.Setup, in.Repo.Verify)
	}
	if got := gittest.At(t, code.dir).Git("show", "HEAD:a.sh"); got != "two" {
		t.Errorf("a.sh holds %q", got)
	}
}

func TestAPublishedRepositoryHasNoLaterObject(t *testing.T) {
	repo := gittest.New(t, gittest.Files{"a.sh": "faulty"})
	faulty := repo.Head()
	want := strings.Count(repo.Git("cat-file", "--batch-all-objects", "--batch-check"), "\n")
	repo.Commit("Mend it", gittest.Files{"a.sh": "mended"})
	repo.Git("tag", "v2")
	// A short id makes casework's own clone fetch every branch.
	_, code := open(t, write(t, truth+"repo: {url: '"+repo.Dir+"', commit: '"+faulty[:8]+"'}", nil))
	dir := t.TempDir()
	if err := code.Publish(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	published := gittest.At(t, dir)
	if objects := published.Git("cat-file", "--batch-all-objects", "--batch-check"); published.Head() != faulty || strings.Count(objects, "\n") != want {
		t.Errorf("at %s, with:\n%s", published.Head(), objects)
	}
}

func TestTheHiddenTestFollowsNoLinkInAFix(t *testing.T) {
	in, code := open(t, write(t, truth+commits+"test: sh tests/t.sh", gittest.Files{"hidden/tests/t.sh": "false"}))
	outside, fix := t.TempDir(), gittest.At(t, code.dir).Clone()
	if err := os.Symlink(outside, filepath.Join(fix.Dir, "tests")); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	id, _, err := in.WithHiddenTest(t.Context(), code, dir, fix.Dir, fix.Commit("Link", gittest.Files{".gitignore": "t.sh"}))
	if err != nil {
		t.Fatal(err)
	}
	if written, _ := os.ReadDir(outside); len(written) > 0 || gittest.At(t, dir).Git("show", id+":tests/t.sh") != "false" {
		t.Errorf("the test is not in place; outside there is %v", written)
	}
}

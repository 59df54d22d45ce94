package suite

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"casework/internal/config"
)

// faults are sentences that each start with a field.
type faults []string

func (f *faults) require(ok bool, format string, args ...any) {
	if !ok {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

func (in Incident) faults() (f faults) {
	t := in.Truth
	f.require(slices.Contains([]Kind{OurCode, NotOurCode, Unknowable}, t.Kind),
		"truth.kind must be one of: %s, %s, %s", OurCode, NotOurCode, Unknowable)
	f.require(!blank(t.Cause), "truth.cause must say what really happened")
	f.require(t.Kind != NotOurCode && t.Kind != Unknowable || len(t.Files)+len(t.Commits) == 0,
		"truth.files and truth.commits are only for the kind %s; list innocent ones under truth.decoys", OurCode)
	f.require(!slices.ContainsFunc(t.Keywords, blank), "truth.keywords has an empty word")
	in.checkSuspects(&f, "truth", t.Suspects)
	in.checkSuspects(&f, "truth.decoys", t.Decoys)
	for _, decoy := range slices.Concat(t.Decoys.Files, t.Decoys.Commits) {
		f.require(!slices.Contains(slices.Concat(t.Files, t.Commits), decoy), "truth.decoys has %q, which is also guilty", decoy)
	}
	if in.Repo != nil {
		in.checkRepo(&f)
	}
	if in.Test != "" {
		f.require(in.Repo != nil && t.Kind == OurCode, "test needs a repo, and a truth.kind of %s", OurCode)
		f.require(isDir(in.path(hiddenDir)), "test needs its files in the folder %s/", hiddenDir)
	} else {
		f.require(!exists(in.path(hiddenDir)), "test must give the command that runs the files in %s/", hiddenDir)
	}
	return f
}

func (in Incident) checkSuspects(f *faults, field string, s Suspects) {
	for _, file := range s.Files {
		f.require(fs.ValidPath(file) && file != ".", "%s.files has %q, which is not a path from the top of the repository", field, file)
	}
	for _, commit := range s.Commits {
		listed := in.Repo != nil && slices.ContainsFunc(in.Repo.Commits, func(c Commit) bool { return c.From == commit })
		f.require(listed || commitID.MatchString(commit),
			"%s.commits has %q, which is neither a commit id of 7 digits or more nor a `from` of repo.commits", field, commit)
	}
}

func (in Incident) checkRepo(f *faults) {
	r := in.Repo
	f.require(config.PlainName(r.Name), "repo.name must be made of letters, digits, '-', '_' and '.'")
	f.require((r.URL == "") != (len(r.Commits) == 0), "repo needs either a url or commits")
	f.require(r.URL == "" || commitID.MatchString(r.Commit), "repo.commit must be the id of the commit that had the fault")
	f.require(r.URL != "" || r.Commit == "", "repo.commit goes with a url; of repo.commits, the last is used")
	for i, c := range r.Commits {
		f.require(strings.HasPrefix(path.Clean(c.From), commitsDir+"/") && exists(in.path(c.From)),
			"repo.commits[%d].from must name a folder or a patch in %s/", i, commitsDir)
		f.require(!blank(c.Message), "repo.commits[%d].message is missing", i)
		_, err := time.Parse(time.RFC3339, c.Date)
		f.require(err == nil, "repo.commits[%d].date must be a time such as 2026-03-09T15:30:00Z", i)
	}
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

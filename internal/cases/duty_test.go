package cases

import (
	"testing"

	"casework/internal/forge"
	"casework/internal/shepherd"
)

func inReview(t *testing.T) *driver {
	d := (&driver{t: t, forge: "work"}).open("api")
	d.env.Daemon, d.env.Config.SelfImprove.Off = true, true
	return d.until("in_review look")
}

func conflicting(s *shepherd.Sight) { s.Conflict = true }

func TestWorkThatIsAlwaysSetAsideEnds(t *testing.T) {
	d := inReview(t)
	for range 3 {
		d.ends(d.looked(conflicting)).want("in_review rebase").ends(Rebased{Overtaken: true})
	}
	d.ends(d.looked(conflicting)).want("in_review")
}

func TestALastingFailureOnAnMRStillLetsItsMergeBeSeen(t *testing.T) {
	d := inReview(t)
	d.ends(d.looked(conflicting), Failed{Cause: "the setup fails"}).want("in_review look")
	d.ends(d.looked(func(s *shepherd.Sight) { s.MR.State = forge.Merged })).want("merged tidy")
}

package e2e

import "testing"

func TestTicketBecomesProvenBranch(t *testing.T) {
	w := newWorld(t)
	c := w.investigate().exits(0).kase()
	equal(t, "state", c.State, "awaiting_approval")
	c = w.json("approve", c.ID).exits(0).kase()
	equal(t, "proven", c.Proven, true)
	w.has(w.repo.Git("show", c.Branch+":discount.sh"), fixedLine)
}

package e2e

import (
	"testing"

	"casework/internal/report"
	"casework/internal/testkit/model"
)

// configureShop makes the shop a project's repository, with settings given as the inside of a YAML mapping.
func (w *world) configureShop(settings string) {
	w.t.Helper()
	w.configure("projects: {shop: {repos: {shop: {url: %q, %s}}}}", w.repo.Dir, settings)
}

func TestChangeIsRevisedForStyleAndForItsReviewer(t *testing.T) {
	w := newWorld(t)
	florid := edit()
	florid.Description = "## Summary\n\n**Fix:** the comparison.\n\nCo-authored-by: Bot <bot@example.com>"
	const objection = "Say in the comment where the limit comes from."
	w.on(implementer, fixes(florid), says(edit()), plays(shell("echo '# See README.md' >>discount.sh"), model.Answer(edit())))
	w.on(diffReviewer,
		says(report.DiffReview{Decision: report.Reject, Confidence: 90, Notes: []string{objection}}),
		says(report.DiffReview{Decision: report.Approve, Confidence: 90, RedShowsSymptom: false}),
	)
	c := w.task("--auto").exits(0).kase()
	w.has(w.seen(implementer, 2).Prompt, "not headings", "trailers")
	w.has(w.seen(implementer, 3).Prompt, objection)
	equal(t, "commits", w.repo.Git("rev-list", "--count", "main.."+c.Branch), "1")
	w.has(w.repo.Git("show", c.Branch), fixedLine, "# See README.md")
	w.lacks(w.read(c.Dir, "MR.md")+w.repo.Git("log", c.Branch), "Summary", "Co-authored-by")

	equal(t, "proven, with a red that does not show the symptom", c.Proven, false)
	w.has(w.read(c.Dir, "MR.md"), "not proven", "symptom")
}

func TestManifestAndProtectedPathEachWaitForTheOperator(t *testing.T) {
	w := newWorld(t)
	w.configureShop(`setup: ["cp package.json .installed || true"], protected: [README.md], verify: [test -e .installed]`)
	w.on(implementer, fixes(edit(), shell(
		"echo {} >package.json; echo .installed >.gitignore; echo more >>README.md; mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml")))

	c := w.task("--auto").exits(3).kase()
	w.has(c.Message, "package.json", "network")
	w.lacks(c.story, "Green")

	c = w.json("approve", c.ID).exits(3).kase()
	w.has(c.story, "`test -e .installed` passes")
	w.has(c.Message, "protected", ".github/workflows/ci.yml", "README.md")
	w.hasNoBranch()

	equal(t, "proven", w.json("approve", c.ID).exits(0).kase().Proven, true)
	w.ran(implementer, 1)
}

func TestPlanThatFailsItsReviewIsNotCarriedOut(t *testing.T) {
	w := newWorld(t)
	w.configure("task_analysis: {rounds: 2}")
	w.on(planReviewer, says(graded(report.DesignDimensions, report.Critical, "D3")))
	c := w.task("--auto").exits(3).kase()
	equal(t, "exit", c.Exit, "timeout")
	w.has(w.seen(planner, 2).Prompt, "Not shown for D3.", reviewNote)
	w.ran(implementer, 0)
}

func TestFailedSetupParksTheFix(t *testing.T) {
	w := newWorld(t)
	w.configureShop(`setup: ["echo the registry is down; exit 1"]`)
	c := w.task("--auto").exits(3).kase()
	w.has(c.Message, "the registry is down", "`setup`")

	w.configureShop("setup: [], verify: [exit 1]")
	c = w.json("retry", c.ID).exits(0).kase()
	w.has(w.read(c.Dir, "MR.md"), "`exit 1` fails, as it does without this change")
	w.ran(planner, 1)
	w.ran(implementer, 1)
}

func TestCommandWithALocalDatabasesPasswordRunsAsWritten(t *testing.T) {
	w := newWorld(t)
	local := edit()
	local.TestCommand = "DB=postgres://shop:Tr0ub4dor3xyz@localhost/test " + testCommand
	w.on(implementer, fixes(local, shell(`echo 'case $DB in *:Tr0ub4dor3xyz@*) ;; *) exit 1 ;; esac' >>`+testFile)))
	w.configure("implementation: {retries: 0}")
	c := w.task("--auto", "--verify", local.TestCommand).exits(0).kase()
	equal(t, "proven", c.Proven, true)
	w.has(w.seen(implementer, 1).Prompt, local.TestCommand)
	w.lacks(w.read(c.Dir, "MR.md"), "Tr0ub4dor3xyz")
}

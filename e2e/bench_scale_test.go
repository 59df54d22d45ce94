package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"casework/internal/app"
	"casework/internal/cases"
	"casework/internal/store"
	"casework/internal/testkit/pgtest"
)

func (w *world) daemonRequest() app.Request {
	w.configure("projects: {shop: {repos: {shop: {url: %q}}}}", w.repo.Dir)
	return app.Request{Text: ticket}
}

func benchStart(w *world, table *figures) {
	w.useStandIn(0)
	w.serve()
	var delays []time.Duration
	for n := range 40 {
		stored := decode[struct{ Created time.Time }](w.investigate().exits(0)).Created
		delays = append(delays, w.marks(hypotheses, false)[n].At.Sub(stored))
	}
	table.within("ticket stored to agent started, p95", percentile(delays, 95), 100*time.Millisecond)
}

func benchMemory(w *world, table *figures) {
	request := w.daemonRequest()
	w.useStandIn(0)
	d, a := w.serve(), w.inside()
	after := func(n int) (anonymous, resident float64) {
		for range n / 50 {
			w.openMany(a, 50, request, cases.AwaitingApproval)
		}
		idle(15 * time.Second)
		status := w.read(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
		mib := func(field string) float64 {
			kib, err := strconv.ParseFloat(regexp.MustCompile(field + `:\s+(\d+)`).FindStringSubmatch(status)[1], 64)
			w.check(err)
			return kib / 1024
		}
		return mib("RssAnon"), mib("VmRSS")
	}
	early, _ := after(100)
	late, resident := after(900)
	table.add("idle anonymous memory, after 1,000 cases", "≤ 25 MiB", late <= 25, "%.1f MiB (RSS %.1f)", late, resident)
	table.add("its growth from case 100", "< 10%", late < 1.1*early, "%.0f%%", 100*(late/early-1))
}

func benchManyCases(w *world, table *figures) {
	w.useStandIn(0)
	first := w.investigate().exits(0).kase()
	a := w.inside()
	c, err := a.Store.Case(w.t.Context(), first.ID)
	w.check(err)
	// Words as skewed as real ones: a few are in most tickets, and most are in few.
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 2, 30_000)
	text := func(n int) string {
		var b strings.Builder
		for range n {
			fmt.Fprintf(&b, "w%d ", words.Uint64())
		}
		return b.String()
	}
	have, last, took := 1, "", map[string][]time.Duration{}
	for _, size := range []int{1000, 10_000} {
		for ; have < size; have++ {
			c.ID, c.Created = fmt.Sprint("case-", have), c.Created.Add(time.Minute)
			w.check(a.Store.Tx(w.t.Context(), func(tx store.Tx) error { return tx.Save(w.t.Context(), c) }))
			last = text(80)
			w.check(a.Recall.Remember(w.t.Context(), c, last))
		}
		for name, measure := range map[string]func(){
			"list":        func() { w.quickly("list") },
			"list --json": func() { w.quickly("list", "--json") },
			"show":        func() { w.quickly("show", first.ID[:10]) },
			"recall": func() {
				matches, err := a.Recall.Search(w.t.Context(), "", last[:len(last)/2]+text(20), "", 3)
				equal(w.t, "recall found the case", err == nil && len(matches) > 0 && matches[0].Name == c.ID, true)
			},
		} {
			took[name] = append(took[name], median(7, measure))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(took)) {
		small, large := took[name][0], took[name][1]
		table.add(name+", 10,000 cases", "≤ 100ms, and linear", large <= 100*time.Millisecond && large <= 10*small,
			"%s (%s with 1,000)", large.Round(time.Millisecond), small.Round(time.Millisecond))
	}
}

// quickly runs a command with none of the harness's polling, and throws its output away.
func (w *world) quickly(args ...string) { w.check(w.command(args...).Run()) }

func benchCluster(w *world, table *figures) {
	const each, modelTime = 16, 2 * time.Second
	request, database := w.daemonRequest(), pgtest.New(w.t)
	nodes := []*world{w, newWorld(w.t), newWorld(w.t)}
	for _, node := range nodes {
		node.configure("{database: %q, serve: {poll: 40s}, projects: {shop: {repos: {shop: {url: %q}}}}}", database, w.repo.Dir)
		node.useStandIn(modelTime)
	}
	w.serve()
	a := w.inside()
	alone := timed(func() { w.openMany(a, each, request, cases.AwaitingApproval) })
	nodes[1].serve()
	nodes[2].serve()
	together := timed(func() { w.openMany(a, 3*each, request, cases.AwaitingApproval) })
	ratio := 3 * alone.Seconds() / together.Seconds()
	table.add("cases an hour, 3 nodes against 1", "≥ 2.7x", ratio >= 2.7, "%.2fx (%.0f against %.0f)", ratio, 3*each/together.Hours(), each/alone.Hours())
}

// benchCommands times the other commands, which have no targets, with an agent that takes no time.
func benchCommands(w *world, table *figures) {
	w.useStandIn(0)
	var log strings.Builder
	for n := 0; log.Len() < 90e6; n++ {
		log.WriteString(logLine(0, n) + "\n")
	}
	w.write("large.log", log.String())
	note := func(name string, took time.Duration) { table.add(name, "", true, "%s", took.Round(time.Millisecond)) }
	note("version", median(5, func() { w.quickly("version") }))
	note("investigate", median(5, func() { w.quickly(investigation...) }))
	note("investigate, 90 MB attached", median(3, func() { w.quickly(append(investigation, "--attach", "large.log")...) }))
	waiting := w.cases()
	note("approve, to a proven branch", median(5, func() {
		w.quickly("approve", waiting[0].ID)
		waiting = waiting[1:]
	}))
	fixed := w.cases()[0].ID
	for _, args := range [][]string{{"report", fixed}, {"replay", fixed}, {"cost"}, {"stats"}} {
		note(args[0], median(5, func() { w.quickly(args...) }))
	}
}

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// command returns casework with the world's environment and no other, for a test that must adjust it before launch.
func (w *world) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = w.root
	for name, value := range w.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// run runs casework to its end.
func (w *world) run(args ...string) result {
	w.t.Helper()
	return w.start(args...).wait()
}

// json is run with --json.
func (w *world) json(args ...string) result {
	w.t.Helper()
	return w.run(append([]string{"--json"}, args...)...)
}

// start runs casework in the background. It is killed if it outlives the test.
func (w *world) start(args ...string) *process {
	w.t.Helper()
	return w.launch(w.command(args...))
}

// launch starts a command, and captures the output that does not already go elsewhere.
func (w *world) launch(cmd *exec.Cmd) *process {
	w.t.Helper()
	p := &process{w: w, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	w.check(cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState has it
		close(p.ended)
	}()
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it has usually ended
		<-p.ended
		if w.t.Failed() {
			w.t.Logf("$ casework %.300q: %s\n%s%s", cmd.Args[1:], cmd.ProcessState, &p.stderr, &p.stdout)
		}
	})
	return p
}

// A process is a command in the background. Its output can be read while it runs.
type process struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// await is world.await for something that p should bring about: it fails at once if p ends first.
func (p *process) await(what string, holds func() bool) {
	p.w.t.Helper()
	p.w.await(what, func() bool {
		p.w.t.Helper()
		ended := p.hasEnded()
		held := holds()
		if ended && !held {
			p.w.t.Fatalf("casework ended while the test waited for %s", what)
		}
		return held
	})
}

func (p *process) wait() result {
	p.w.t.Helper()
	p.w.await("casework to end", p.hasEnded)
	return result{t: p.w.t, status: p.cmd.ProcessState.ExitCode(), stdout: p.stdout.String(), stderr: p.stderr.String()}
}

// stop sends a signal to casework alone, and waits for it to end.
func (p *process) stop(signal os.Signal) result {
	p.w.t.Helper()
	p.w.check(p.cmd.Process.Signal(signal))
	return p.wait()
}

// A result is what a command left. With --json, the case's story is on stderr.
type result struct {
	t              testing.TB
	status         int
	stdout, stderr string
}

// exits ends the test unless the command had this exit status.
func (r result) exits(status int) result {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("exit status %d, want %d", r.status, status)
	}
	return r
}

// decode reads what a command printed as JSON.
func decode[T any](r result) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
		r.t.Fatalf("%v in:\n%s", err, r.stdout)
	}
	return value
}

// A kase is a case as scripts see it. It shares no type with the product, so that a renamed field fails a test.
type kase struct {
	ID                                 string `json:"case"`
	State, Title, Dir, Exit            string
	Confidence, Iterations             int
	CostUSD                            float64 `json:"cost_usd"`
	Branch                             string
	Proven                             bool
	Project, Conclusion, Message, Next string

	story string // what the command told on the way
}

func (r result) kase() kase {
	r.t.Helper()
	c := decode[kase](r)
	c.story = r.stderr
	return c
}

// investigation is the command that opens the shop's ticket.
var investigation = []string{"investigate", ticket, "--repo", "shop", "--attach", "app.log"}

// investigate runs the investigation with --json.
func (w *world) investigate() result {
	w.t.Helper()
	return w.json(investigation...)
}

// task has the shop's bug fixed with no investigation, which is the cheapest way to the steps of a fix.
func (w *world) task(flags ...string) result {
	w.t.Helper()
	return w.json(append([]string{"task", ticket, "--repo", "shop"}, flags...)...)
}

// cases returns every case, newest first.
func (w *world) cases() []kase {
	w.t.Helper()
	return decode[[]kase](w.json("list").exits(0))
}

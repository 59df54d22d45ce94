package codex

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"casework/internal/agent"
	"casework/internal/agent/headless"
	"casework/internal/testkit/model"
)

func TestTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, model.Script(
		model.Together(model.Prose("Looking."), model.Read("cart.go")),
		model.Grep("refund", "."), model.Read("gone.go"), model.Gateway("logs", nil), model.Edit("cart.go", "100", "99"), answer,
	))
	r.offer(func() string { return "rows=3" })
	r.req.Access, r.req.Prompt = agent.EditFiles, "/status @cart.go "+strings.Repeat("é ", 100_000)
	result := r.succeed()

	cart := filepath.Join(r.req.Dir, "cart.go")
	want := []agent.Call{
		{Tool: agent.ToolRead, Path: cart}, {Tool: agent.ToolGrep, Path: r.req.Dir, Empty: true},
		{Tool: agent.ToolRead, Path: filepath.Join(r.req.Dir, "gone.go"), Failed: true}, {Tool: agent.ToolEdit, Path: cart},
	}
	if !slices.EqualFunc(r.calls, want, func(a, b agent.Call) bool {
		return a.Tool == b.Tool && a.Path == b.Path && a.Empty == b.Empty && a.Failed == b.Failed
	}) {
		t.Fatalf("calls = %+v", r.calls)
	}
	last := r.model.Last()
	if seen := last.Results[0].Text; seen != "1\tpackage cart\n2\t\n3\tconst limit = 100" || seen != r.calls[0].Output {
		t.Errorf("the model saw %q, and the call has %q", seen, r.calls[0].Output)
	}
	if last.Results[3].Text != "rows=3" || last.Prompt != r.req.Prompt || !strings.Contains(last.System, "Be exact.") {
		t.Errorf("results = %+v, prompt = %.50q", last.Results, last.Prompt)
	}
	if result.Words != "Looking." || !strings.Contains(r.read(cart), "limit = 99") {
		t.Errorf("words = %q, cart.go = %q", result.Words, r.read(cart))
	}
	wantCost(t, result.CostUSD, 6)
	if events := r.read(r.req.RunDir, headless.EventsFile); strings.Contains(events, "configWarning") {
		t.Errorf("Codex finds fault with its configuration:\n%.3000s", events)
	}
	if left, _ := os.ReadDir(r.req.RunDir); len(left) != 2 {
		t.Errorf("the run left %v, want its events and conversation", left)
	}
}

func TestModelSeesAPicture(t *testing.T) {
	t.Parallel()
	r := newRig(t, model.Script(model.Read("shot.png"), answer))
	var shot bytes.Buffer
	if err := errors.Join(
		png.Encode(&shot, image.NewGray(image.Rect(0, 0, 8, 8))), os.WriteFile(filepath.Join(r.req.Dir, "shot.png"), shot.Bytes(), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	r.succeed()
	if len(r.calls) != 1 || !r.calls[0].Image || !strings.Contains(string(r.model.Last().Raw), "data:image/png;base64,") {
		t.Errorf("calls = %+v, and the model saw %+v", r.calls, r.model.Last().Results)
	}
}

func TestModelSeesWholePages(t *testing.T) {
	t.Parallel()
	page := strings.Repeat("0123456 ", 3900) + "end"
	for _, name := range []string{"", "a-model-that-codex-does-not-know"} {
		r := newRig(t, model.Script(model.Gateway("logs", nil), answer))
		r.offer(func() string { return page })
		r.req.Model = name
		r.succeed()
		if seen := r.model.Last().Last().Text; seen != page {
			t.Errorf("the model %q saw %d of %d bytes", name, len(seen), len(page))
		}
	}
}

func TestResumeInAnotherHome(t *testing.T) {
	t.Parallel()
	first := newRig(t, model.Script(model.Read("cart.go"), answer))
	conversation := first.succeed().Conversation
	before := first.read(conversation)

	second := newRig(t, model.Script(model.Read("cart.go"), answer))
	second.cfg.Env["CODEX_API_KEY"] = "another"
	second.req.Resume, second.req.Prompt = conversation, "And then?"
	for range 2 { // a turn can be tried again
		result := second.succeed()
		last := second.model.Last()
		if !slices.Equal(last.Earlier, []string{"Why?"}) || last.Prompt != "And then?" || !strings.Contains(string(last.Raw), second.req.Dir) {
			t.Errorf("earlier = %q, prompt = %q", last.Earlier, last.Prompt)
		}
		if !slices.Equal(last.Tools, first.model.Last().Tools) || last.System != first.model.Last().System {
			t.Errorf("the cached prefix changed; tools = %v", last.Tools)
		}
		wantCost(t, result.CostUSD, 2)
		if filepath.Dir(result.Conversation) != second.req.RunDir || first.read(conversation) != before {
			t.Errorf("the turn did not go on in a copy: %s", result.Conversation)
		}
	}
	second.req.Resume = filepath.Join(second.req.Dir, "cart.go")
	if _, err := second.run(t.Context()); err == nil || !strings.Contains(err.Error(), "not a conversation of Codex") {
		t.Errorf("error = %v", err)
	}
}

func TestBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(turn model.Turn) model.Move {
		if turn.Prompt == "Sum up." {
			return answer.Using(1000, 100_000)
		}
		return turn.Play(model.Read("cart.go"), model.Read("cart.go"), model.Hang())
	})
	r.req.BudgetUSD, r.req.Silence = 1.5*model.CodexMoveUSD, time.Minute
	result, err := r.run(t.Context())
	if !errors.Is(err, agent.ErrBudget) {
		t.Fatalf("error = %v", err)
	}
	wantCost(t, result.CostUSD, 2)

	r.req.Resume, r.req.Prompt = result.Conversation, "Sum up."
	if result = r.succeed(); result.CostUSD < 6 || len(r.model.Last().Earlier) != 1 {
		t.Errorf("an answer over budget cost %v, after %q", result.CostUSD, r.model.Last().Earlier)
	}
}

func TestCancelKeepsTheCost(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	meanwhile := make(chan float64, 1)
	var r *rig
	r = newRig(t, func(turn model.Turn) model.Move {
		if turn.Step == 0 {
			return model.Read("cart.go")
		}
		meanwhile <- New(r.cfg).Spent(r.req.RunDir) // as after a kill
		cancel()
		return model.Hang()
	})
	result, err := r.run(ctx)
	if !errors.Is(err, context.Canceled) || result.Conversation != "" {
		t.Fatalf("result = %+v, error = %v", result, err)
	}
	wantCost(t, result.CostUSD, 1)
	wantCost(t, <-meanwhile, 1)
}

func TestPrices(t *testing.T) {
	used := tokens{Input: 3e6, CacheRead: 1e6, CacheWrite: 1e6, Output: 1e6}
	if got := used.estimateUSD("gpt-6-astra"); got != 10+1+12.5+50 {
		t.Errorf("cost = %v", got)
	}
	for name := range prices {
		if used.estimateUSD(name) >= used.estimateUSD("gpt-next") {
			t.Errorf("%s is no cheaper than an unknown model", name)
		}
	}
}

package claude

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"casework/internal/agent"
	"casework/internal/testkit/model"
)

func TestTurnReportsCallsWordsAndCost(t *testing.T) {
	t.Parallel()
	req := request(t)
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	write(t, req.Dir, "shot.png", picture.String())
	write(t, req.Dir, "logs/big.log", strings.Repeat("needle "+strings.Repeat("x", 400)+"\n", 200)+"needle at the end\n")
	req.Gateway = openGateway(t, says("rows=3"))
	m := model.New(t, model.Script(
		model.Together(model.Prose("Looking."), model.Read("cart.go")),
		model.Read("missing.go"),
		model.Read("shot.png"),
		model.Grep("absent", "logs"),
		model.Call(agent.ToolGlob, model.Input{"pattern": "*.rs"}),
		model.Call(agent.ToolGrep, model.Input{"pattern": "limit", "output_mode": "content", "offset": 9}),
		model.Grep("needle", "logs"),
		model.Gateway("logs", nil),
		answer,
	))
	result, calls := succeed(t, New(m.Agent()), req)

	want := []agent.Call{
		{Tool: "Read", Path: "cart.go", Output: "3\tconst limit = 100"},
		{Tool: "Read", Path: "missing.go", Failed: true},
		{Tool: "Read", Path: "shot.png", Image: true},
		{Tool: "Grep", Path: "logs", Empty: true},
		{Tool: "Glob", Empty: true},
		{Tool: "Grep"},
		{Tool: "Grep", Path: "logs", Output: "needle at the end"},
	}
	if len(calls) != len(want) {
		t.Fatalf("%d calls, want %d", len(calls), len(want))
	}
	for i, got := range calls {
		w := want[i]
		if got.Tool != w.Tool || got.Path != filepath.Join(req.Dir, w.Path) || !strings.Contains(got.Output, w.Output) ||
			got.Failed != w.Failed || got.Image != w.Image || got.Empty != w.Empty {
			t.Errorf("call %d = %.300q, want %+v", i, encode(got), w)
		}
	}
	if turn := m.Last(); turn.Last().Text != "rows=3" || !strings.Contains(turn.System, req.System) || !turn.Asks("cause") {
		t.Errorf("the model saw %+v, with the schema %s", turn.Last(), turn.Schema)
	}
	if result.Words != "Looking." {
		t.Errorf("words = %q", result.Words)
	}
	wantCost(t, result.CostUSD, 9)
	for _, dir := range []string{".claude/projects", ".cache"} {
		if left, _ := os.ReadDir(filepath.Join(m.Env()["HOME"], dir)); len(left) > 0 {
			t.Errorf("left in ~/%s: %v", dir, left)
		}
	}
}

func TestResumeWorksOnACopyAndKeepsThePrefix(t *testing.T) {
	t.Parallel()
	m := model.New(t, model.Script(model.Read("cart.go"), answer))
	a := New(m.Agent())
	turn := func(prompt, resume string) agent.Result {
		req := request(t)
		req.Prompt, req.Resume, req.Gateway = prompt, resume, openGateway(t, says(""))
		result, _ := succeed(t, a, req)
		wantCost(t, result.CostUSD, 2)
		wantCost(t, a.Spent(req.RunDir), 2)
		if filepath.Dir(result.Conversation) != req.RunDir {
			t.Errorf("the conversation is in %s", result.Conversation)
		}
		return result
	}
	first := turn("one", "")
	saved := read(t, first.Conversation)
	turn("abandoned", first.Conversation)
	second := turn("two", write(t, t.TempDir(), "renamed", saved))
	turn("three", second.Conversation)
	if got := m.Last(); got.Prompt != "three" || !slices.Equal(got.Earlier, []string{"one", "two"}) {
		t.Errorf("the model saw %q after %q", got.Prompt, got.Earlier)
	}
	if read(t, first.Conversation) != saved {
		t.Error("resuming changed the earlier conversation")
	}
	turn("another case altogether", "")

	prefixes := map[string]bool{}
	for _, r := range m.Requests() {
		var prefix struct{ Tools, System json.RawMessage }
		if err := json.Unmarshal(r.Raw, &prefix); err != nil {
			t.Fatal(err)
		}
		prefixes[encode(prefix)] = true
	}
	if len(prefixes) != 1 {
		t.Errorf("%d different tool lists and system prompts, want 1", len(prefixes))
	}
}

func TestModelPagesThroughALongResult(t *testing.T) {
	t.Parallel()
	req := request(t)
	req.Gateway = openGateway(t, says(strings.Repeat("0123456789abcdef 訂單\n", 4000)+"the end"))
	cursor := regexp.MustCompile(`cursor (\S+)\]`)
	m := model.New(t, func(turn model.Turn) model.Move {
		if more := cursor.FindStringSubmatch(turn.Last().Text); more != nil {
			return model.Gateway("next_page", model.Input{"cursor": more[1]})
		}
		return turn.Play(model.Gateway("logs", nil), answer)
	})
	succeed(t, New(m.Agent()), req)
	var seen strings.Builder
	for _, r := range m.Last().Results {
		seen.WriteString(r.Text)
	}
	if n := strings.Count(seen.String(), "訂單"); n != 4000 || !strings.Contains(seen.String(), "the end") {
		t.Errorf("the model saw %d of 4000 lines", n)
	}
}

func TestTheRequestPicksTheModelAndTheTools(t *testing.T) {
	t.Parallel()
	m := model.New(t, model.Script(answer))
	req := request(t)
	req.Access, req.Dir, req.System, req.Model = agent.NoFiles, "", "", "claude-sonnet-5-6"
	succeed(t, New(m.Agent()), req)
	if got := m.Last(); got.Model != "claude-sonnet-5-6" || !slices.Equal(got.Tools, []string{answerTool}) {
		t.Errorf("asked %s, with %v", got.Model, got.Tools)
	}
}

func TestCancelReportsTheCostSoFar(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	req := request(t)
	req.Gateway = openGateway(t, func(call context.Context, _ struct{}) (string, error) {
		cancel()
		<-call.Done()
		return "", call.Err()
	})
	m := model.New(t, model.Script(model.Read("cart.go"), model.Gateway("logs", nil).Using(0, 0)))
	result, err := New(m.Agent()).Run(ctx, req)
	if !errors.Is(err, context.Canceled) || result.Conversation != "" {
		t.Errorf("got %+v, %v", result, err)
	}
	wantCost(t, result.CostUSD, 1)
}

// SIGTERM is what the CLI gets when casework is killed.
func TestKilledRunStillHasItsCost(t *testing.T) {
	t.Parallel()
	req := request(t)
	pidFile := filepath.Join(t.TempDir(), "pid")
	m := model.New(t, func(turn model.Turn) model.Move {
		if turn.Step < 2 {
			return model.Read("cart.go")
		}
		data, _ := os.ReadFile(pidFile)
		if pid, err := strconv.Atoi(strings.TrimSpace(string(data))); err != nil || syscall.Kill(pid, syscall.SIGTERM) != nil {
			t.Errorf("cannot signal the process %q", data)
		}
		return model.Hang()
	})
	a := New(wrapped(t, m, `echo $$ >'`+pidFile+`'`))
	result, err := a.Run(t.Context(), req)
	wantUnavailable(t, err, "without a result")
	wantCost(t, result.CostUSD, 2)
	wantCost(t, a.Spent(req.RunDir), 2)

	// After SIGKILL the total would be missing, and the last line perhaps cut short.
	files := filesWith(t, req.RunDir, `{"type":"cost-state"`)
	if len(files) != 1 {
		t.Fatalf("the total is in %v", files)
	}
	cut, _, _ := strings.Cut(read(t, files[0]), `"cost-state"`)
	write(t, "", files[0], cut)
	wantCost(t, a.Spent(req.RunDir), 2)
	wantCost(t, a.Spent(t.TempDir()), 0)
}

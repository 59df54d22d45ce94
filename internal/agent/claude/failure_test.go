package claude

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"casework/internal/agent"
	"casework/internal/config"
	"casework/internal/testkit/model"
)

func TestTroubleWithTheAPIMakesTheAgentUnavailable(t *testing.T) {
	t.Parallel()
	type env = map[string]string
	noRetry := env{"CLAUDE_CODE_MAX_RETRIES": "0"}
	for name, c := range map[string]struct {
		move model.Move
		env  env
		want string
	}{
		"signed out": {answer, env{"ANTHROPIC_API_KEY": ""}, "signed out"},
		// The CLI would wait 50 seconds to retry, and then fail in other words.
		"bad key":    {model.Fail(401, "invalid x-api-key", http.Header{"Retry-After": {"50"}}), nil, "refused (401)"},
		"forbidden":  {model.Fail(403, "no", nil), noRetry, "key was refused"},
		"billing":    {model.Fail(400, "Your credit balance is too low to access the API.", nil), nil, "add credit"},
		"usage":      {model.Fail(400, "You have reached your specified API usage limits.", nil), nil, "its usage limit"},
		"rate limit": {model.Fail(429, "slow down", nil), noRetry, "rate-limiting"},
		"subscription's rate limit": {
			model.Fail(429, "slow down", http.Header{"Retry-After": {"3600"}, "Anthropic-Ratelimit-Unified-Status": {"rejected"}}),
			env{"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}, "rate-limiting",
		},
		"overload": {model.Fail(529, "Overloaded", nil), noRetry, "overloaded or down"},
		"no model": {model.Fail(404, "model: nope", nil), nil, "agent.model"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := model.New(t, model.Script(c.move)).Agent()
			maps.Copy(cfg.Env, c.env)
			result, err := New(cfg).Run(t.Context(), request(t))
			wantUnavailable(t, err, c.want)
			if result.Conversation != "" || result.Words != "" {
				t.Errorf("result = %+v", result)
			}
		})
	}
}

func TestTurnWithoutAnAnswerCanBeResumed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		move   model.Move
		budget float64
		want   error
	}{
		"prose":       {model.Prose("It is the database."), 0, agent.ErrNoAnswer},
		"nothing":     {model.Together(), 0, agent.ErrNoAnswer},
		"refusal":     {model.Refuse(), 0, agent.ErrNoAnswer},
		"wrong shape": {model.Answer(model.Input{"cause": 1}), 0, agent.ErrNoAnswer},
		"budget":      {model.Read("cart.go"), 1.5 * model.MoveUSD, agent.ErrBudget},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := model.New(t, func(turn model.Turn) model.Move {
				if turn.Prompt == "Again." {
					return answer
				}
				return c.move
			})
			req := request(t)
			req.BudgetUSD = c.budget
			result, err := New(m.Agent()).Run(t.Context(), req)
			if !errors.Is(err, c.want) || result.Conversation == "" {
				t.Fatalf("got %+v, %v", result, err)
			}
			wantCost(t, result.CostUSD, float64(len(m.Requests())))
			if last := m.Last(); last.Prompt != req.Prompt {
				t.Errorf("the CLI's own words were taken for a prompt: %q", last.Prompt)
			}
			req.Prompt, req.Resume, req.RunDir = "Again.", result.Conversation, t.TempDir()
			succeed(t, New(m.Agent()), req)
		})
	}
}

func TestPromptThatIsTooLongIsADeadEnd(t *testing.T) {
	t.Parallel()
	m := model.New(t, model.Script(model.Fail(400, "prompt is too long: 2000000 tokens > 1000000 maximum", nil)))
	result, err := New(m.Agent()).Run(t.Context(), request(t))
	if !errors.Is(err, agent.ErrNoAnswer) || !strings.Contains(err.Error(), "too long") || result.Conversation != "" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestSilentAgentIsStopped(t *testing.T) {
	t.Parallel()
	req := request(t)
	req.Silence = 50 * time.Millisecond
	_, err := New(model.New(t, model.Script(model.Hang())).Agent()).Run(t.Context(), req)
	wantUnavailable(t, err, "no sign of life")
}

func TestBrokenInstallation(t *testing.T) {
	t.Parallel()
	run := func(cfg config.Agent) error {
		_, err := New(cfg).Run(t.Context(), request(t))
		return err
	}
	m := model.New(t, model.Script(answer))
	wantUnavailable(t, run(config.Agent{Command: filepath.Join(t.TempDir(), "claude")}), "npm install")
	wantUnavailable(t, run(wrapped(t, m, `set -- --from-the-future "$@"`)), "too old")
	wantUnavailable(t, run(config.Agent{Command: script(t, "echo out of memory >&2; exit 9")}), "out of memory")
	if err := run(config.Agent{Command: script(t, "echo hello")}); !errors.Is(err, agent.ErrNoAnswer) {
		t.Errorf("with no result: %v", err)
	}
}

func TestBadRequestNamesItsFault(t *testing.T) {
	t.Parallel()
	m := model.New(t, model.Script(answer))
	for want, spoil := range map[string]func(*agent.Request){
		"must be a JSON object": func(r *agent.Request) { r.Schema = nil },
		"rejects the schema":    func(r *agent.Request) { r.Schema = json.RawMessage(`{"type":"nonsense"}`) },
		"folder for the agent":  func(r *agent.Request) { r.ReadDirs = []string{filepath.Join(r.Dir, "gone")} },
		"is not a conversation": func(r *agent.Request) { r.Resume = filepath.Join(r.Dir, "cart.go") },
		"no such file":          func(r *agent.Request) { r.Resume = filepath.Join(r.Dir, "gone") },
	} {
		req := request(t)
		spoil(&req)
		if _, err := New(m.Agent()).Run(t.Context(), req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

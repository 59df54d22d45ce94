package codex

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"casework/internal/agent"
	"casework/internal/testkit/model"
)

// withoutRetries saves the seconds that Codex waits between them.
func (r *rig) withoutRetries() {
	r.wrap(`[ "$1" = debug ] || { sed 's/^stream_max_retries.*/stream_max_retries = 0/' config.toml >new; mv new config.toml; }`)
}

func TestAPIFailures(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		code, want string
	}{
		{401, "invalid_api_key", "codex login"},
		{404, "model_not_found", "agent.model"},
		{429, "rate_limit_exceeded", "rate-limiting"},
		{429, "insufficient_quota", "cannot be billed"},
		{429, "usage_limit_reached", "usage limit"},
		{500, "server_error", "overloaded or down"},
	} {
		t.Run(c.code, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, model.Script(model.Read("cart.go"), model.Fail(c.status, c.code, nil)))
			r.withoutRetries()
			result, err := r.run(t.Context())
			wantUnavailable(t, err, c.want)
			wantCost(t, result.CostUSD, 1)
			if result.Conversation != "" {
				t.Error("a failed turn can be resumed")
			}
		})
	}
}

func TestNoAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, model.Script(model.Prose("It is the database.")))
	result, err := r.run(t.Context())
	if !errors.Is(err, agent.ErrNoAnswer) || result.Words != "It is the database." || result.Conversation == "" {
		t.Errorf("prose: result = %+v, error = %v", result, err)
	}
	r = newRig(t, model.Script(model.Fail(400, "context_length_exceeded", nil)))
	if result, err = r.run(t.Context()); !errors.Is(err, agent.ErrNoAnswer) || result.Conversation != "" {
		t.Errorf("too long: result = %+v, error = %v", result, err)
	}
}

func TestBadRequestIsNotWaitedOut(t *testing.T) {
	t.Parallel()
	_, err := newRig(t, model.Script(model.Fail(400, "invalid_value", nil))).run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "turned down the request") || !strings.Contains(err.Error(), "invalid_value") {
		t.Errorf("error = %v", err)
	}
}

func TestCannotRun(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(down.Close)
	for want, spoil := range map[string]func(*rig){
		"npm install -g @openai/codex": func(r *rig) { r.cfg.Command = "no-such-codex" },
		"no saved login":               func(r *rig) { r.cfg.Env["CODEX_API_KEY"], r.cfg.Env[urlVariable] = "", "" },
		"too old":                      func(r *rig) { r.wrap(`set -- debug no-such-command`) },
		"unknown configuration field":  func(r *rig) { r.wrap(`[ "$1" = debug ] || echo 'dropped = 1' >>config.toml`) },
		"out of memory":                func(r *rig) { r.wrap(`[ "$1" = debug ] || { echo out of memory >&2; exit 9; }`) },
		"no sign of life":              func(r *rig) { r.req.Silence = time.Second },
		"cannot be reached":            func(r *rig) { r.cfg.Env[urlVariable] = down.URL; r.withoutRetries() },
		"could not connect": func(r *rig) {
			r.offer(nil)
			r.req.Gateway.Token = "of-a-run-that-has-ended"
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, model.Script(model.Hang()))
			spoil(r)
			_, err := r.run(t.Context())
			wantUnavailable(t, err, want)
		})
	}
}

func TestWaitingForAToolIsNotSilence(t *testing.T) {
	s := &stream{log: &strings.Builder{}, pending: map[string]bool{}}
	for _, step := range []struct {
		method  string
		waiting bool
	}{{"item/started", true}, {"item/completed", false}} {
		s.take([]byte(`{"method":"` + step.method + `","params":{"item":{"type":"mcpToolCall","id":"1"}}}`))
		if s.inGateway() != step.waiting {
			t.Errorf("after %s, waiting = %v", step.method, s.inGateway())
		}
	}
}

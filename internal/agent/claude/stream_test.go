package claude

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"casework/internal/agent"
)

const (
	initLine   = `{"type":"system","subtype":"init","permissionMode":"dontAsk","tools":["StructuredOutput"]}` + "\n"
	resultLine = `{"type":"result","subtype":"success","structured_output":{"cause":"db"}}` + "\n"
)

func useLine(tool string) string {
	return `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"` + tool + `","input":{}}]}}` + "\n"
}

func returnLine(text string) string {
	return `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"` + text + `"}]}}` + "\n"
}

func TestSilenceLimitWaitsForTheGateway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancelCause(t.Context())
		r, w := io.Pipe()
		defer w.Close()
		go vendor.Follow(r, newStream(agent.Request{Silence: 10 * time.Minute}, io.Discard, stop).follower())
		for _, step := range []struct {
			line  string
			quiet time.Duration
		}{
			{initLine, 9 * time.Minute},
			{`{"type":"stream_event"}` + "\n", 9 * time.Minute},
			{useLine(agent.GatewayPrefix + "shell"), time.Hour},
			{returnLine("ok"), 9 * time.Minute},
		} {
			fmt.Fprint(w, step.line)
			time.Sleep(step.quiet)
			if ctx.Err() != nil {
				t.Fatalf("stopped after %s", step.line)
			}
		}
		time.Sleep(2 * time.Minute)
		wantUnavailable(t, context.Cause(ctx), "10m0s")
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestFullDiskStopsTheRun(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	vendor.Follow(strings.NewReader(initLine+resultLine), newStream(agent.Request{}, fullDisk{}, stop).follower())
	if err := context.Cause(ctx); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "cannot be saved") {
		t.Errorf("cause = %v", err)
	}
}

func TestSubscriptionMayRenewItsTokenOnce(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	s := newStream(agent.Request{}, io.Discard, stop)
	s.take([]byte(strings.Replace(initLine, "{", `{"apiKeySource":"none",`, 1)))
	for attempt := 1; attempt <= 2; attempt++ {
		s.take(fmt.Appendf(nil, `{"type":"system","subtype":"api_retry","attempt":%d,"error_status":401}`, attempt))
		if stopped := ctx.Err() != nil; stopped != (attempt == 2) {
			t.Errorf("at attempt %d, stopped = %v", attempt, stopped)
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add([]byte(initLine + useLine("Read") + returnLine("text") + resultLine))
	f.Add([]byte(initLine + useLine("Grep") + returnLine(strings.Repeat("x", 70_000))))
	f.Add([]byte(initLine + strings.Replace(resultLine, "{", `{"is_error":true,"api_error_status":429,`, 1)))
	f.Add([]byte(resultLine))
	f.Add([]byte(`{"type":"system","message":"text"}` + "\n" + `{"type":"user","message":{"content":7}}` + "\nnull\n{"))
	f.Fuzz(func(t *testing.T, data []byte) {
		req := agent.Request{Dir: "/repo", OnCall: func(c agent.Call) {
			if !filepath.IsAbs(c.Path) || c.Failed && c.Empty {
				t.Errorf("call = %+v", c)
			}
		}}
		s := newStream(req, io.Discard, func(error) {})
		vendor.Follow(bytes.NewReader(data), s.follower())
		answer, err := s.outcome(nil, "")
		if (err == nil) != json.Valid(answer) || err == nil && (s.init == nil || s.result.IsError) {
			t.Errorf("outcome = %s, %v", answer, err)
		}
		if usd, _ := s.cost(); usd < 0 {
			t.Errorf("cost = %v", usd)
		}
	})
}

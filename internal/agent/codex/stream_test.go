package codex

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"casework/internal/agent"
	"casework/internal/agent/headless"
)

type deaf struct{ io.Writer }

func (deaf) Close() error { return nil }

func FuzzStream(f *testing.F) {
	const (
		opening = `{"id":"initialize","result":{"userAgent":"codex/1.2.3"}}
{"id":"skills/list","result":{"data":[{"skills":[{"path":"/skills/a"}]}]}}
{"id":"thread/start","result":{"thread":{"id":"t"}}}
`
		call = `{"method":"item/started","params":{"item":{"type":"mcpToolCall","id":"1"}}}
{"method":"item/completed","params":{"item":{"type":"mcpToolCall","id":"1"}}}
`
		reply     = `{"method":"item/completed","params":{"item":{"type":"agentMessage","text":"{\"cause\":\"db\",\"note\":null}"}}}` + "\n"
		completed = `{"method":"turn/completed","params":{"turn":{"status":"completed"}}}` + "\n"
		failed    = `{"method":"turn/completed","params":{"turn":{"status":"failed","error":{"codexErrorInfo":{"a":{"httpStatusCode":503}}}}}}` + "\n"
	)
	for _, seed := range []string{
		opening + call + reply + completed, opening + reply + call + completed, opening + reply + failed, opening + reply,
		`{"id":"initialize","error":{"message":"Invalid request"}}` + "\n" + reply + completed,
		`{"id":7,"method":"ask"}` + "\n" + `{"params":{"item":7}}` + "\nnull\n{",
	} {
		f.Add([]byte(seed))
	}
	shape, err := newShape(json.RawMessage(schema))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := &stream{req: agent.Request{Dir: "/repo"}, shape: shape, stdin: deaf{io.Discard}, log: io.Discard, stop: func(error) {}, pending: map[string]bool{}}
		vendor.Follow(bytes.NewReader(data), headless.Follower{Take: s.take, InGateway: s.inGateway, Stop: s.stop})
		answer, err := s.outcome(nil, "")
		if (err == nil) != json.Valid(answer) || err == nil && (s.ending == nil || s.ending.Status != "completed") {
			t.Errorf("outcome = %s, %v", answer, err)
		}
	})
}

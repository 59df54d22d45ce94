package claude

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"casework/internal/agent"
	"casework/internal/secret"
)

// A stream follows the events of one turn.
type stream struct {
	req  agent.Request
	log  io.Writer
	stop func(cause error) // interrupts the CLI; the first cause counts

	init     *event
	result   *event
	apiError string           // the class of the latest
	pending  map[string]block // calls without a result yet, by id
	words    []string
}

func newStream(req agent.Request, log io.Writer, stop func(error)) *stream {
	return &stream{req: req, log: log, stop: stop, pending: map[string]block{}}
}

// follow reads to the end, also after stop, because the last event has the cost.
func (s *stream) follow(r io.Reader) {
	lines := bufio.NewReader(r)
	for {
		line, err := s.next(lines)
		if len(line) > 0 {
			s.take(line)
		}
		if err != nil {
			return
		}
	}
}

// next waits for a line. The silence limit runs only then, and not while the CLI is itself waiting for the gateway.
func (s *stream) next(lines *bufio.Reader) ([]byte, error) {
	if s.req.Silence > 0 && !s.inGateway() {
		defer time.AfterFunc(s.req.Silence, func() { s.stop(silent(s.req.Silence)) }).Stop()
	}
	return lines.ReadBytes('\n')
}

func (s *stream) inGateway() bool {
	for _, use := range s.pending {
		if strings.HasPrefix(use.Name, gatewayPrefix) {
			return true
		}
	}
	return false
}

func (s *stream) take(line []byte) {
	e := parse(line)
	if e.Type == "stream_event" {
		return // a sign of life, whose words come again in a whole message
	}
	if _, err := io.WriteString(s.log, secret.Scrub(string(line))); err != nil {
		s.stop(unsaved(err))
	}
	switch e.Type {
	case "system":
		s.system(e)
	case "assistant":
		s.assistant(e)
	case "user":
		s.toolResults(e)
	case "result":
		s.result = &e
		clear(s.pending)
	}
}

func (s *stream) system(e event) {
	switch e.Subtype {
	case "init":
		s.init = &e
		if err := checkInit(e, s.req); err != nil {
			s.stop(err)
		}
	case "api_retry":
		clear(s.pending) // calls of a reply that broke off get no result
		// The CLI would try a bad key again and again. A subscription gets one retry, in which it can renew its token.
		renewable := s.init != nil && s.init.APIKeySource == "none" && e.Attempt == 1
		if e.ErrorStatus == http.StatusUnauthorized && !renewable {
			s.stop(signedOut("401"))
		}
	}
}

func (s *stream) assistant(e event) {
	if s.apiError = e.Error; e.Error != "" {
		return
	}
	for _, b := range e.Message.Content {
		switch b.Type {
		case "text":
			s.words = append(s.words, b.Text)
		case "tool_use":
			s.pending[b.ID] = b
		}
	}
}

func (s *stream) toolResults(e event) {
	for _, result := range e.Message.Content {
		use, ok := s.pending[result.ToolUseID]
		delete(s.pending, result.ToolUseID)
		if ok && s.req.OnCall != nil && slices.Contains(fileTools(agent.EditFiles), use.Name) {
			s.req.OnCall(callOf(s.req.Dir, use, result, e.Detail))
		}
	}
}

// cost is that of this turn alone. The result's own total would count the whole conversation.
func (s *stream) cost() (usd float64, reported bool) {
	if s.result == nil || s.result.Usage == nil {
		return 0, false
	}
	for _, model := range s.result.Usage {
		usd += model.CostUSD
	}
	return max(0, usd), true
}

// checkInit compares what the CLI says it has with what it was given. Managed settings or a new version can differ.
func checkInit(e event, req agent.Request) error {
	if e.PermissionMode != permissionMode {
		return misconfigured(fmt.Sprintf("in the permission mode %q", e.PermissionMode))
	}
	connected := false
	for _, server := range e.Servers {
		if req.Gateway == nil || server.Name != agent.GatewayName {
			return misconfigured("with the MCP server " + server.Name)
		}
		connected = server.Status == "connected"
	}
	if req.Gateway != nil && !connected {
		return &agent.Unavailable{
			Cause:     "Claude Code could not connect to casework's tools at " + req.Gateway.URL,
			Remedy:    "check that no firewall or managed setting keeps it from MCP servers on loopback",
			Transient: true,
		}
	}
	asked := append(fileTools(req.Access), answerTool)
	for _, tool := range e.Tools {
		if !slices.Contains(asked, tool) && (!connected || !strings.HasPrefix(tool, gatewayPrefix)) {
			return misconfigured("with the tool " + tool)
		}
	}
	for _, tool := range asked {
		if !slices.Contains(e.Tools, tool) {
			return misconfigured("without the tool " + tool)
		}
	}
	return nil
}

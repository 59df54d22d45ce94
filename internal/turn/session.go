package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"casework/internal/agent"
	"casework/internal/cases"
	"casework/internal/gateway"
	"casework/internal/home"
	"casework/internal/ledger"
	"casework/internal/loop"
	"casework/internal/prompt"
	"casework/internal/secret"
)

// A session is a turn under way: its first run, and any repairs.
type session struct {
	*Runner
	record
	c       *cases.Case
	turn    Turn
	folder  home.Folder
	request agent.Request
	tools   *gateway.Session

	conversation string // that the last run left
	took         time.Duration
	spent        float64
}

func (r *Runner) open(ctx context.Context, c *cases.Case, t Turn, schema json.RawMessage) (*session, error) {
	if err := r.CheckDay(ctx, c); err != nil {
		return nil, err
	}
	system, err := r.Render(prompt.System{})
	if err != nil {
		return nil, err
	}
	s := &session{Runner: r, c: c, turn: t, folder: r.Home.Case(c.ID)}
	s.request = agent.Request{
		Role: t.Role, System: system, Schema: schema, Access: t.Access, OnCall: s.onCall,
		Silence: r.Config.Limits.Silence, Memory: r.Config.Limits.AgentBytes(),
	}
	if len(t.Dirs) > 0 {
		s.request.Dir, s.request.ReadDirs = t.Dirs[0], t.Dirs[1:]
	}
	if t.Resume != "" {
		s.request.Resume = s.folder.Path(t.Resume)
	}
	if len(t.Tools) > 0 {
		s.tools = r.Gateway.Open(ctx, t.Tools, s.onCall)
		s.request.Gateway = s.tools.Agent()
	}
	return s, nil
}

func (s *session) close() {
	if s.tools != nil {
		s.tools.Close()
	}
	s.replaceConversation("")
}

func (s *session) onCall(call agent.Call) {
	origin := ledger.Tool
	if call.Tool == RecallTool {
		origin = ledger.Recalled
	}
	s.add(origin, call)
	s.Doing(s.c, describe(s.turn.Role, call, s.turn.Dirs))
}

func (s *session) run(ctx context.Context, attempt int, brief prompt.Brief) (json.RawMessage, error) {
	request := s.request
	if request.BudgetUSD = s.c.Budget(s.Config.Limits.CaseUSD) - s.spent; request.BudgetUSD <= 0 {
		return nil, cases.CutShort{Exit: loop.Budget, Took: s.took}
	}
	text, err := s.Render(brief)
	if err != nil {
		return nil, err
	}
	name := runName(s.c.Step.Seq, s.turn, attempt)
	dir := s.folder.Run(name)
	request.Prompt, request.RunDir, request.Resume = secret.Scrub(text), dir.Path(), cmp.Or(s.conversation, request.Resume)
	request.Dir = cmp.Or(request.Dir, dir.Path())
	if err := dir.Write("prompt.md", request.Prompt); err != nil {
		return nil, err
	}
	if s.turn.Access == agent.EditFiles { // it will run the commands that it is shown
		request.Prompt = scrubCommands(text)
	}

	s.Doing(s.c, fmt.Sprintf("%s: thinking", s.turn.Role))
	limited, cancel := context.WithTimeout(ctx, s.turn.Time-s.took)
	defer cancel()
	start := time.Now() // the monotonic clock, which leaves out the time that the machine sleeps
	result, err := s.Agent.Run(limited, request)
	s.took += time.Since(start)
	s.spent += result.CostUSD
	s.Log.Info("agent run", "case", s.c.ID, "run", name, "seconds", time.Since(start).Seconds(), "usd", result.CostUSD, "error", err)
	if err := s.charge(context.WithoutCancel(ctx), s.c.ID, name, result.CostUSD, time.Since(start)); err != nil {
		return nil, err
	}
	if result.Conversation != "" {
		s.replaceConversation(result.Conversation)
	}
	if result.Words != "" {
		s.add(ledger.Words, agent.Call{Output: result.Words})
	}

	if down, ok := errors.AsType[*agent.Unavailable](err); ok {
		return nil, cases.Failed{Cause: down.Cause, Remedy: down.Remedy, Passing: true}
	}
	switch {
	case errors.Is(err, agent.ErrBudget):
		return nil, cases.CutShort{Exit: loop.Budget, Took: s.took}
	case err != nil && limited.Err() != nil && ctx.Err() == nil:
		return nil, cases.CutShort{Exit: loop.Timeout, Took: s.took}
	}
	if err == nil {
		err = dir.Write(AnswerFile, secret.Scrub(string(result.Answer)))
	}
	return result.Answer, err
}

// AnswerFile, in a run's folder, holds the answer as the model gave it.
const AnswerFile = "answer.json"

func (s *session) canResume() bool { return s.conversation != "" }

// Each run leaves a whole copy of its conversation. Only the newest, and the one last committed, are worth their space.

func (s *session) replaceConversation(path string) {
	if s.conversation != "" {
		os.Remove(s.conversation)
	}
	s.conversation = path
}

func (s *session) keepConversation() (string, error) {
	if s.turn.Thread == "" || s.conversation == "" {
		return "", nil
	}
	thread := filepath.Join(home.ConversationsDir, s.turn.Thread)
	older, _ := os.ReadDir(s.folder.Path(thread)) // none, the first time
	for _, entry := range older {
		if dir := filepath.Join(thread, entry.Name()); dir != filepath.Dir(s.turn.Resume) {
			os.RemoveAll(s.folder.Path(dir))
		}
	}
	kept := filepath.Join(thread, fmt.Sprint(s.c.Step.Seq), filepath.Base(s.conversation))
	file, err := os.Open(s.conversation)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return kept, s.folder.Copy(kept, file)
}

// Package claude runs the Claude Code CLI as an agent: one headless process for each turn.
//
// launch.go decides what the process may see and do, stream.go follows its events, outcome.go says how the turn
// ended, and conversation.go keeps its history and cost. A run leaves these files in its RunDir:
//
//	events.jsonl      the event stream, scrubbed
//	<uuid>.jsonl      the conversation, exactly as the model saw it
//	start.json        that file's name, and what the conversation had cost before this turn
//	system-prompt.md  what was added to the system prompt
//
// Some of the switches used here are undocumented, so the tests drive the real CLI, at testedVersion.
package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"casework/internal/agent"
	"casework/internal/config"
	"casework/internal/proc"
	"casework/internal/secret"
)

const (
	testedVersion = "2.1.358"
	eventsFile    = "events.jsonl"
	systemFile    = "system-prompt.md"
	cacheDir      = "cache" // or each run would leave a log in the user's

	grace = 5 * time.Second // for an interrupted CLI to report its cost
)

type cli struct{ cfg config.Agent }

// New returns the agent that cfg describes. A CLI that is missing or signed out shows at the first Run. A Request
// that names no model gets the one that cfg has for its role.
func New(cfg config.Agent) agent.Agent { return cli{cfg} }

func (c cli) Run(ctx context.Context, req agent.Request) (agent.Result, error) {
	req.Model = cmp.Or(req.Model, c.cfg.Models[string(req.Role)], c.cfg.Model)
	req, err := resolve(req)
	if err != nil {
		return agent.Result{}, err
	}
	conversation, events, err := prepare(req)
	if err != nil {
		return agent.Result{}, fmt.Errorf("prepare the agent's run: %w", err)
	}
	defer events.Close()

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, err := c.command(running, req, conversation)
	if err != nil {
		return agent.Result{}, err
	}
	var stderr proc.Tail
	cmd.Stderr = &stderr
	s := newStream(req, events, stop)
	exit := execute(running, cmd, s)
	tidy(cmd.Env, req.RunDir, conversation)

	result := agent.Result{Words: strings.Join(s.words, "\n\n")}
	var reported bool
	if result.CostUSD, reported = s.cost(); !reported {
		result.CostUSD = c.Spent(req.RunDir)
	}
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	if cause := context.Cause(running); cause != nil {
		return result, cause
	}
	if err := events.Close(); err != nil {
		return result, unsaved(err)
	}
	result.Answer, err = s.outcome(exit, secret.Scrub(stderr.String()))
	if resumable(err) {
		result.Conversation = conversation
	}
	return result, err
}

// resolve makes the paths of req absolute, since the CLI runs elsewhere, and checks that its folders exist.
func resolve(req agent.Request) (agent.Request, error) {
	if req.Access == agent.NoFiles {
		req.Dir, req.ReadDirs = cmp.Or(req.Dir, req.RunDir), nil
	}
	req.ReadDirs = slices.Clone(req.ReadDirs)
	dirs := []*string{&req.RunDir, &req.Dir}
	for i := range req.ReadDirs {
		dirs = append(dirs, &req.ReadDirs[i])
	}
	for _, dir := range dirs {
		_, err := os.Stat(*dir)
		if err == nil {
			*dir, err = filepath.Abs(*dir)
		}
		if err != nil {
			return req, fmt.Errorf("a folder for the agent is missing: %w", err)
		}
	}
	return req, nil
}

func prepare(req agent.Request) (conversation string, events *os.File, err error) {
	if conversation, err = startConversation(req.RunDir, req.Resume); err != nil {
		return "", nil, err
	}
	if err := os.WriteFile(filepath.Join(req.RunDir, systemFile), []byte(req.System), 0o600); err != nil {
		return "", nil, err
	}
	events, err = os.OpenFile(filepath.Join(req.RunDir, eventsFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return conversation, events, err
}

func (c cli) command(ctx context.Context, req agent.Request, conversation string) (*exec.Cmd, error) {
	name := cmp.Or(c.cfg.Command, "claude")
	program, err := exec.LookPath(name)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, &agent.Unavailable{
			Cause:  fmt.Sprintf("Claude Code was not found (no program %q)", name),
			Remedy: "install it with `npm install -g @anthropic-ai/claude-code`, or set agent.command to its full path",
		}
	}
	args, err := arguments(req, conversation)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = req.Dir
	cmd.Env = append(environment(os.Environ(), c.cfg.Env, req.Gateway), "XDG_CACHE_HOME="+filepath.Join(req.RunDir, cacheDir))
	cmd.Stdin = strings.NewReader(input(req.Prompt))
	return cmd, nil
}

// execute runs cmd while s follows its output. The pipe is our own, because os/exec would drop what a slow OnCall had
// left unread when the process ended.
func execute(ctx context.Context, cmd *exec.Cmd, s *stream) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	// A process that left the group could hold the pipe open for ever.
	defer context.AfterFunc(ctx, func() { _ = r.SetReadDeadline(time.Now().Add(2 * grace)) })()
	cmd.Stdout = w
	exit := make(chan error, 1)
	go func() {
		defer w.Close()
		exit <- proc.Run(cmd, grace)
	}()
	s.follow(r)
	return <-exit
}

// tidy removes the CLI's logs, and the long tool results that it put aside in the user's home. The events have those,
// scrubbed. What cannot be removed does no harm to the turn.
func tidy(env []string, runDir, conversation string) {
	_ = os.RemoveAll(filepath.Join(runDir, cacheDir))
	home := cmp.Or(lookup(env, "CLAUDE_CONFIG_DIR"), filepath.Join(lookup(env, "HOME"), ".claude"))
	projects := filepath.Join(home, "projects")
	id := strings.TrimSuffix(filepath.Base(conversation), ".jsonl")
	own, _ := fs.Glob(os.DirFS(projects), "*/"+id)
	for _, dir := range own {
		_ = os.RemoveAll(filepath.Join(projects, dir))
		_ = os.Remove(filepath.Join(projects, filepath.Dir(dir))) // only if it is empty
	}
}

func resumable(err error) bool {
	return err == nil || errors.Is(err, agent.ErrBudget) || errors.Is(err, agent.ErrNoAnswer) && !errors.Is(err, errDeadEnd)
}

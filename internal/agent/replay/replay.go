// Package replay is an agent that plays a recording. It needs no model and costs nothing, yet its steps are performed
// for real, so the ledger, the gates and the proof have real results to check.
//
// A recording is a file system with a recording.json, which lists each role's turns:
//
//	{
//	  "investigator": [
//	    {"steps": [{"read": "cart/total.go"}, {"call": "git_log", "input": {"repo": "shop"}}], "answer": {...}}
//	  ],
//	  "implementer": [
//	    {"steps": [{"write": "cart/total.go", "from": "fix/total.go.txt"}], "words": "Fixed.", "answer": {...}}
//	  ]
//	}
//
// A path to read is relative to the working directory, or starts with the base name of one of the request's folders.
// A path to write is relative to the working directory, and "from" names a file of the recording. A fresh
// conversation plays the role's first turn, and a resumed one the turn after the one that it holds.
package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"casework/internal/agent"
)

const recordingFile = "recording.json"

type turn struct {
	Steps  []step          `json:"steps"`
	Words  string          `json:"words"`
	Answer json.RawMessage `json:"answer"`
}

// A conversation counts the turns that each role has played in it.
type conversation map[agent.Role]int

type player struct {
	files fs.FS
	turns map[agent.Role][]turn
}

// New checks a recording, and returns the agent that plays it.
func New(recording fs.FS) (agent.Agent, error) {
	data, err := fs.ReadFile(recording, recordingFile)
	if err != nil {
		return nil, fmt.Errorf("read the recording: %w", err)
	}
	p := player{files: recording}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&p.turns); err != nil {
		return nil, fmt.Errorf("%s: %w", recordingFile, err)
	}
	for role, turns := range p.turns {
		if !slices.Contains(agent.RoleNames(), string(role)) {
			return nil, fmt.Errorf("%s: %q is not a role; the roles are %v", recordingFile, role, agent.RoleNames())
		}
		for i, t := range turns {
			if err := t.check(recording); err != nil {
				return nil, fmt.Errorf("%s: turn %d of %s: %w", recordingFile, i+1, role, err)
			}
		}
	}
	return p, nil
}

func (t turn) check(files fs.FS) error {
	if t.Answer == nil {
		return errors.New(`it needs an "answer"`)
	}
	for i, s := range t.Steps {
		if err := s.check(files); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func (p player) Run(ctx context.Context, req agent.Request) (agent.Result, error) {
	played, err := load(req.Resume)
	if err != nil {
		return agent.Result{}, fmt.Errorf("resume the conversation: %w", err)
	}
	next := played[req.Role]
	if next < 0 || next >= len(p.turns[req.Role]) {
		return agent.Result{}, fmt.Errorf("the recording has no turn %d for the %s: %w", next+1, req.Role, agent.ErrNoAnswer)
	}
	t := p.turns[req.Role][next]
	for _, s := range t.Steps {
		if err := s.perform(ctx, p.files, req); err != nil && ctx.Err() == nil {
			return agent.Result{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return agent.Result{}, err
	}
	played[req.Role]++
	file := filepath.Join(req.RunDir, "conversation.json")
	if err := played.save(file); err != nil {
		return agent.Result{}, fmt.Errorf("save the conversation: %w", err)
	}
	return agent.Result{Answer: t.Answer, Words: t.Words, Conversation: file}, nil
}

func (player) Spent(string) float64 { return 0 }

func load(file string) (conversation, error) {
	c := conversation{}
	if file == "" {
		return c, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return c, json.Unmarshal(data, &c)
}

func (c conversation) save(file string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

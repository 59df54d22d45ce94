package app

import (
	"context"
	"path/filepath"

	"casework/internal/agent"
	"casework/internal/agent/claude"
	"casework/internal/agent/codex"
	"casework/internal/config"
	"casework/internal/turn"
)

// NewAgent returns the agent that cfg describes, in which each role may be played by another vendor's.
func NewAgent(cfg config.Agent) agent.Agent { return cast{cfg} }

type cast struct{ config.Agent }

func (c cast) player(role agent.Role) (agent.Agent, string) {
	cfg := c.For(string(role))
	if cfg.Kind == "codex" {
		return codex.New(cfg), cfg.Model
	}
	return claude.New(cfg), cfg.Model
}

func (c cast) Run(ctx context.Context, req agent.Request) (agent.Result, error) {
	player, model := c.player(req.Role)
	req.Model = model
	return player.Run(ctx, req)
}

func (c cast) Spent(runDir string) float64 {
	player, _ := c.player(turn.RoleOf(filepath.Base(runDir)))
	return player.Spent(runDir)
}

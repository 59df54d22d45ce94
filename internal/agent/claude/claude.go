// Package claude runs the Claude Code CLI as an agent.
package claude

import (
	"context"
	"errors"

	"casework/internal/agent"
	"casework/internal/config"
)

type cli struct{ cfg config.Agent }

// New returns the agent that cfg describes. A CLI that is missing or signed out shows at the first Run.
func New(cfg config.Agent) agent.Agent { return cli{cfg} }

func (cli) Run(context.Context, agent.Request) (agent.Result, error) {
	return agent.Result{}, errors.ErrUnsupported
}

func (cli) Spent(string) float64 { return 0 }

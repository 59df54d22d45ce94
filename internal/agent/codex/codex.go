// Package codex runs OpenAI's Codex CLI as an agent.
package codex

import (
	"casework/internal/agent"
	"casework/internal/config"
)

// New returns the agent that cfg describes.
func New(config.Agent) agent.Agent { return nil }

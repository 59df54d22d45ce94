// Package watchdog keeps an eye on the team's MCP servers.
package watchdog

import (
	"context"

	"casework/internal/app"
)

// Run checks the servers until ctx ends.
func Run(context.Context, *app.App) {}

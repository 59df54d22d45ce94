package cli

import "github.com/spf13/cobra"

func (s *session) serviceCommands() []*cobra.Command { return []*cobra.Command{s.mcp()} }

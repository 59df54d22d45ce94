package cli

import "github.com/spf13/cobra"

func (s *session) reportCommands() []*cobra.Command { return nil }

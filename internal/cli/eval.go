package cli

import "github.com/spf13/cobra"

func (s *session) evalCommands() []*cobra.Command { return nil }

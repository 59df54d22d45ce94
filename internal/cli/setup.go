package cli

import "github.com/spf13/cobra"

func (s *session) setupCommands() []*cobra.Command { return nil }

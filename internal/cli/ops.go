package cli

import "github.com/spf13/cobra"

func (s *session) machineCommands() []*cobra.Command { return nil }

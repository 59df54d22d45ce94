package cli

import "github.com/spf13/cobra"

func (s *session) conversationCommands() []*cobra.Command { return nil }

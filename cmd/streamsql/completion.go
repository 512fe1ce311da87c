package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// completionCommand stands in for cobra's own, which succeeds on an unknown shell.
func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion {bash | zsh | fish | powershell}",
		Short:     "Print the completion script for a shell",
		Example:   "  source <(streamsql completion bash)",
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch strings.Join(args, " ") {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(a.stdout, true)
			case "powershell":
				return cmd.Root().GenPowerShellCompletionWithDesc(a.stdout)
			}
			return usagef("completion takes a shell: bash, zsh, fish or powershell")
		},
	}
}

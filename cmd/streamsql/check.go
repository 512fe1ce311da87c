package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/streamsql/streamsql/internal/console"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/engine"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Compile scripts, touching no data",
		Long: `Compile each file, and each *.sql file under each folder, as a script of its own.
No data is read, and variables need no values. The default is the current folder.`,
		ValidArgsFunction: completeFiles("sql"),
		RunE:              a.check,
	}
	a.flags.addScript(cmd)
	return cmd
}

func (a *app) check(cmd *cobra.Command, paths []string) error {
	options, err := a.flags.engineOptions()
	if err != nil {
		return err
	}
	options.AllowUnset = true
	if !cmd.Flags().Changed("command") && (len(paths) != 1 || paths[0] != "-") {
		if paths, err = findFiles(paths, ".sql"); err != nil {
			return err
		}
	}
	files, err := a.readScript(cmd, paths)
	if err != nil {
		return err
	}

	// A mistake in a file that several import is shown once.
	shown := make(map[string]bool)
	failed := 0
	for _, file := range files {
		_, problems := engine.Compile([]*diag.File{file}, options)
		if problems.HasErrors() {
			failed++
		}
		for _, problem := range problems.Sorted() {
			if text := problem.Error(); !shown[text] {
				shown[text] = true
				a.show(diag.List{problem})
			}
		}
	}
	if a.log.Interactive {
		fmt.Fprintln(a.stderr, a.log.Paint(console.Faint, fmt.Sprintf("%d checked, %d with errors", len(files), failed)))
	}
	if failed > 0 {
		return exitStatus(exitWrong)
	}
	return nil
}

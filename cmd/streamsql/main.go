// Command streamsql compiles and runs streaming SQL.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/streamsql/streamsql/internal/console"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/engine"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1 // the run failed
	exitWrong  = 2 // the command line or the script is wrong
)

func main() {
	// A closed pipe must come back as an error, or it would kill the process before it has cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	if os.Getenv("GOGC") == "" {
		time.AfterFunc(paceEvery, paceCollector)
	}
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// An app is one use of the command.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	out, log       console.Terminal // what stdout and stderr are
	flags          flags
}

// run carries out a command line, and returns the exit status.
func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, out: console.Detect(stdout), log: console.Detect(stderr)}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	return a.report(engine.Guard(root.Execute))
}

const cleanUpTime = 3 * time.Second

// interruptible returns a context that SIGINT, SIGTERM and SIGHUP cancel. Until
// there is something to clean up, they are left to end the process by themselves.
func interruptible() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, release := signal.NotifyContext(context.Background(), signals...)
	// Signals often come in twos, so only a late one may cut the cleaning up short.
	context.AfterFunc(ctx, func() { time.AfterFunc(cleanUpTime, release) })
	return ctx, release
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An exitStatus ends a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// report prints why a command failed, if it did, and returns the exit status.
func (a *app) report(err error) int {
	if err == nil || engine.IsClosedPipe(err) {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if problems, ok := errors.AsType[diag.List](err); ok {
		a.show(problems)
		return exitWrong
	}
	if unusable, ok := errors.AsType[*engine.PlaceError](err); ok {
		a.show(unusable.Problems)
		return exitFailed
	}
	a.say(diag.Error, err.Error())
	if _, ok := errors.AsType[usageError](err); ok {
		return exitWrong
	}
	return exitFailed
}

func (a *app) show(problems diag.List) { _ = problems.Render(a.stderr, a.log.Colour) }

// say prints a message that has no place in the script. Its later lines are hints.
func (a *app) say(severity diag.Severity, text string) {
	message, rest, _ := strings.Cut(text, "\n")
	var hint strings.Builder
	for line := range strings.Lines(rest) {
		hint.WriteString(strings.TrimPrefix(line, "  "))
	}
	a.show(diag.List{{Severity: severity, Message: message, Hint: hint.String()}})
}

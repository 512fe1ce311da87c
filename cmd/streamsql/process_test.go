//go:build unix

package main

import (
	"bufio"
	"io"
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A process is the command, running with its standard input held open.
type process struct {
	*exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr transcript
}

func start(t *testing.T, script string, flags ...string) *process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &process{Cmd: exec.CommandContext(t.Context(), self, sql(script, flags...)...)}
	p.Env, p.Stderr = append(os.Environ(), asCommand+"=1"), &p.stderr
	if p.stdin, err = p.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if p.stdout, err = p.StdoutPipe(); err != nil {
		t.Fatal(err)
	}
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

// echo sends a record, and waits for it to come back.
func (p *process) echo(t *testing.T) {
	t.Helper()
	_, _ = io.WriteString(p.stdin, one)
	if line, err := bufio.NewReader(p.stdout).ReadString('\n'); line != one {
		t.Fatalf("got %q, %v", line, err)
	}
}

func (p *process) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func TestSignalKeepsOldOutputs(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			files := tree{"old.jsonl": "yesterday\n"}
			enter(t, files)
			p := start(t, "SELECT * FROM '-' ROUTE TO 'old.jsonl', 'new.jsonl', '-'")
			p.echo(t)
			if err := p.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if status := p.status(); status != exitFailed || !strings.Contains(p.stderr.String(), "left as they were") {
				t.Errorf("exit status %d\n%s", status, &p.stderr)
			}
			if got := snapshot(t); !maps.Equal(got, files) {
				t.Errorf("the files are %q", got)
			}
		})
	}
}

func TestClosedPipeEndsTheRunQuietly(t *testing.T) {
	enter(t, nil)
	p := start(t, "SELECT * FROM '-'; SELECT 2 AS n ROUTE TO 'out.jsonl'")
	p.echo(t)
	p.stdout.Close()
	_, _ = io.WriteString(p.stdin, one)
	if status := p.status(); status != exitDone || p.stderr.String() != "" {
		t.Errorf("exit status %d\n%s", status, &p.stderr)
	}
	if got := snapshot(t); !maps.Equal(got, tree{"out.jsonl": two}) {
		t.Errorf("the files are %q", got)
	}
}

func TestClosedPipeLeavesFilesWhole(t *testing.T) {
	enter(t, nil)
	p := start(t, "SELECT * FROM '-' ROUTE TO '-', 'out.jsonl'")
	p.echo(t)
	p.stdout.Close()
	many := strings.Repeat(two, 100_000)
	_, _ = io.WriteString(p.stdin, many)
	p.stdin.Close()
	if status := p.status(); status != exitDone || snapshot(t)["out.jsonl"] != one+many {
		t.Errorf("exit status %d\n%s", status, &p.stderr)
	}
}

func TestLimitDoesNotWaitForInputToEnd(t *testing.T) {
	p := start(t, "SELECT * FROM '-' LIMIT 1")
	p.echo(t)
	if status := p.status(); status != exitDone {
		t.Errorf("exit status %d\n%s", status, &p.stderr)
	}
}

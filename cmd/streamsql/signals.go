package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Signals often come in twos, from the terminal and from a parent that passes
// them on. So only one that is this much later cuts the stop short.
const secondSignalAfter = time.Second

// interruptible returns a context that SIGINT, SIGTERM and SIGHUP cancel. Until
// there is something to clean up, they are left to end the process by themselves,
// and so is a later second signal.
func interruptible() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, release := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(secondSignalAfter, release) })
	return ctx, release
}

// Package bug turns panics into errors, so that a bug in streamsql fails one job
// with a short message rather than the process with a stack trace.
package bug

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// ErrInternal is wrapped by the errors that tell of a bug, rather than of a
// mistake in a script or its data.
var ErrInternal = errors.New("internal error, please report it")

// Guard calls f, and turns a panic into an error that says where it happened.
func Guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v (%s)", ErrInternal, cause, panicSite())
		}
	}()
	return f()
}

// panicSite returns the file and line that panicked. Guard's deferred function calls it.
func panicSite() string {
	var stack [16]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s/%s:%d", filepath.Base(filepath.Dir(frame.File)), filepath.Base(frame.File), frame.Line)
		}
	}
}

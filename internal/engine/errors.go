package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/streamsql/streamsql/internal/diag"
)

// A PlaceError says that the script is sound, but that some of its inputs or
// outputs cannot be opened.
type PlaceError struct {
	Problems diag.List
}

func (e *PlaceError) Error() string { return e.Problems.Error() }

// placeError puts a connector's error, whose later lines are hints, at a place in the script.
func placeError(at diag.Span, err error) *PlaceError {
	if placed, ok := errors.AsType[*PlaceError](err); ok {
		return placed
	}
	message, hint, _ := strings.Cut(err.Error(), "\n")
	return &PlaceError{diag.List{errorAt(at, strings.TrimSpace(hint), "%s", message)}}
}

const internalError = "internal error, please report it"

// IsInternal reports whether err tells of a bug, here or in a job, rather than
// of a mistake in a script or its data.
func IsInternal(err error) bool { return strings.Contains(err.Error(), internalError) }

// Guard calls f, and turns a panic into an error that says where it happened.
func Guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v (%s)", internalError, cause, panicSite())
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

// errPipeClosed stops a job whose rows nobody reads any more.
var errPipeClosed = errors.New("standard output was closed")

// IsClosedPipe reports whether err is that of a write to a pipe that has no reader.
func IsClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// Package flow is what the operators of a running job have in common: the task
// that a worker carries through them, and the turnstiles that keep tasks in order.
package flow

import (
	"math"

	"github.com/streamsql/streamsql/internal/vec"
)

// An Operator is a step of a running job. All workers run it at once, each with
// a task of its own, and every task runs through every operator exactly once.
type Operator interface {
	// Run runs the operator's inputs for t, and hands what comes of their rows to
	// emit, in any number of batches. It returns its watermark as of t. An error
	// stops the job; a bad record is not one, and goes to t.Reject.
	Run(t *Task, emit Emit) (Watermark, error)
}

// Emit takes a batch, which is valid only until it returns. An operator that
// emits many for one task releases the arena after each.
type Emit func(*vec.Batch) error

// A Watermark is a time, in microseconds, that no later row will be older than,
// unless it is late.
type Watermark int64

// The first and last watermarks.
const (
	Beginning Watermark = math.MinInt64 // nothing is known yet
	End       Watermark = math.MaxInt64 // no row will follow
)

// Add returns w moved by some microseconds. Beginning and End stay as they are.
func (w Watermark) Add(micros int64) Watermark {
	if w == Beginning || w == End {
		return w
	}
	return w + Watermark(micros)
}

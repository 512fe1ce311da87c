// Package exec builds a job's plan into operators, and runs them on all cores.
//
// A task is one chunk of one source. A worker carries it through every operator
// while it is in cache. Operators that keep state, and the sinks, take tasks in
// turn, so the result is the same for any number of workers.
package exec

import (
	"context"
	"errors"
	"io"

	"github.com/streamsql/streamsql/exec/internal/flow"
	"github.com/streamsql/streamsql/exec/internal/route"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
	"github.com/streamsql/streamsql/state"
)

// Env is what a job runs on.
type Env struct {
	// OpenSource is called once for each reading of a source. The job closes the partitions.
	OpenSource func(*plan.Source) (pipe.Source, error)
	// OpenSink is called once for each output, those of ON ERROR and ON LATE too.
	OpenSink func(*plan.Output) (pipe.Sink, error)
	State    *state.Store
	Workers  int
	// Profile makes the job time its steps.
	Profile bool
}

// A RecordError is the bad or late record that stopped a job.
type RecordError = route.RecordError

// A Job is a job that has been started. Only Stats is safe to call while Step runs.
type Job struct {
	plan *plan.Job
	env  Env

	tables   []*line // each fills one table
	stream   *line
	tasks    []*flow.Task // by worker
	outputs  []*route.Output
	policies route.Policies
	meters   map[plan.Node]*meter
	joins    map[plan.Node]func() JoinStats
	closers  []io.Closer
}

// Start opens a job's sources and sinks. It reads nothing until Step.
func Start(job *plan.Job, env Env) (*Job, error) {
	env.Workers = max(env.Workers, 1)
	j := &Job{plan: job, env: env, meters: make(map[plan.Node]*meter), joins: make(map[plan.Node]func() JoinStats)}
	for worker := range env.Workers {
		j.tasks = append(j.tasks, &flow.Task{Worker: worker, Arena: new(vec.Arena), Columns: job.Columns})
	}
	if err := j.build(); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// Step runs the job until each input has ended or has nothing to give for now.
// Tables are read first. When it returns, the sinks have every row so far.
func (j *Job) Step(ctx context.Context) (ended bool, err error) {
	for _, table := range j.tables {
		if _, err := table.run(ctx, j.tasks); err != nil {
			return false, err
		}
	}
	return j.stream.run(ctx, j.tasks)
}

// Warnings tells of skipped records, and of what else the user should know. Call it last.
func (j *Job) Warnings() []string {
	var warnings []string
	for _, l := range j.lines() {
		for _, feed := range l.reader.Feeds() {
			warnings = append(warnings, feed.Warnings()...)
		}
	}
	return append(warnings, j.policies.Warnings()...)
}

func (j *Job) lines() []*line { return append([]*line{j.stream}, j.tables...) }

// Close releases the job's sources and its state.
func (j *Job) Close() error {
	var errs []error
	for _, c := range j.closers {
		errs = append(errs, c.Close())
	}
	j.closers = nil
	return errors.Join(errs...)
}

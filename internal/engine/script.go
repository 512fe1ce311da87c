// Package engine runs scripts. It is the only place that wires the planner, the
// formats and the connectors together: it finds what each job reads and writes,
// orders the jobs, and commits their outputs.
package engine

import (
	"fmt"
	"slices"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/planner"
)

// Options say how a script is compiled, and what its places stand for.
type Options struct {
	Variable   func(name string) (string, bool)  // nil has none
	AllowUnset bool                              // the script is only checked
	ReadFile   func(path string) ([]byte, error) // for IMPORT; nil is os.ReadFile
	NoOptimize bool

	Local   string // the folder whose files stand for topics; "" if there is none
	Records bool   // under Local, sinks write whole Kafka records

	Sandboxed  bool // the script will run in a Sandbox
	StdinTaken bool // the script itself came from standard input
}

// A Script is compiled, and its jobs are known not to get in each other's way.
type Script struct {
	options Options
	tasks   []*task // in script order
	ordered []*task // each after those that it waits for
}

// A task is a plan.Task, with what it touches when it runs.
type task struct {
	what   plan.Task
	job    *plan.Job // what has to run for it; nil if nothing has
	reads  []reading
	writes []*writing
	prints bool
	after  []*task // the tasks that it waits for
}

// A reading is one pass of a job over a source.
type reading struct {
	source *plan.Source
	extent extent
}

// A writing is an output of a job.
type writing struct {
	output *plan.Output
	extent extent
}

// Compile compiles files as one script. The script is nil if the list has
// errors. It looks at the names of data files, but opens none.
func Compile(files []*diag.File, o Options) (*Script, diag.List) {
	compiled, problems := planner.Compile(files, planner.Options{
		Variable:   o.Variable,
		AllowUnset: o.AllowUnset,
		ReadFile:   o.ReadFile,
		NoOptimize: o.NoOptimize,
		TopicsEnd:  o.Local != "",
		Unnamed:    o.Local != "" || o.Sandboxed,
	})
	if problems.HasErrors() {
		return nil, problems
	}
	s := newScript(compiled.Tasks, o)
	problems = slices.Concat(problems, s.checkTopics(), s.checkStdin(), s.checkOwnFiles())
	if !problems.HasErrors() {
		problems = append(problems, s.schedule()...)
	}
	if problems.HasErrors() {
		return nil, problems
	}
	return s, problems
}

func newScript(tasks []plan.Task, o Options) *Script {
	s := &Script{options: o}
	for _, what := range tasks {
		t := &task{what: what, prints: true}
		switch what := what.(type) {
		case *plan.Job:
			t.job, t.prints = what, false
			for _, out := range outputsOf(what) {
				t.writes = append(t.writes, &writing{output: out, extent: o.writeExtent(out)})
				t.prints = t.prints || isStandard(out.Place) && out.Target == nil
			}
		case *plan.Explain:
			if what.Analyze {
				t.job = what.Job
			}
		case *plan.Describe:
			t.job = samplingJob(what.Source)
		}
		if t.job != nil {
			for _, source := range readingsOf(t.job) {
				t.reads = append(t.reads, reading{source: source, extent: o.readExtent(source.Place)})
			}
		}
		s.tasks = append(s.tasks, t)
	}
	return s
}

// outputsOf returns every output of a job once, those of its policies too.
func outputsOf(job *plan.Job) []*plan.Output {
	outputs := job.Outputs()
	for _, policy := range []plan.Policy{job.OnError, job.OnLate} {
		if policy.Action == plan.Divert && !slices.Contains(outputs, policy.Output) {
			outputs = append(outputs, policy.Output)
		}
	}
	return outputs
}

// readingsOf returns a job's sources, each as often as it is read.
func readingsOf(job *plan.Job) []*plan.Source {
	var tables, streams []*plan.Source
	var visit func(n plan.Node, inTable bool)
	visit = func(n plan.Node, inTable bool) {
		switch n := n.(type) {
		case *plan.Scan:
			if inTable {
				tables = append(tables, n.Source)
			} else if !slices.Contains(streams, n.Source) {
				streams = append(streams, n.Source)
			}
		case *plan.Lookup:
			visit(n.Input, inTable)
			visit(n.Table.Rows, true)
		default:
			for _, input := range n.Inputs() {
				visit(*input, inTable)
			}
		}
	}
	visit(job.Root, false)
	return append(streams, tables...)
}

// jobs returns the script's jobs, whether it runs or explains them.
func (s *Script) jobs() []*plan.Job {
	var jobs []*plan.Job
	for _, t := range s.tasks {
		switch what := t.what.(type) {
		case *plan.Job:
			jobs = append(jobs, what)
		case *plan.Explain:
			jobs = append(jobs, what.Job)
		}
	}
	return jobs
}

// HasJobs reports whether the script has a query.
func (s *Script) HasJobs() bool { return len(s.jobs()) > 0 }

// IsEmpty reports whether running the script would do nothing.
func (s *Script) IsEmpty() bool { return len(s.tasks) == 0 }

// Explain returns the plans of the script's jobs.
func (s *Script) Explain(format planner.ExplainFormat) string {
	return explain(s.jobs(), nil, format)
}

func explain(jobs []*plan.Job, profiles map[*plan.Job]*plan.Profile, format planner.ExplainFormat) string {
	explained := make([]planner.Explained, len(jobs))
	for i, job := range jobs {
		explained[i] = planner.Explained{Job: job, Profile: profiles[job]}
	}
	return planner.Explain(explained, format)
}

// isStandard reports whether a place is standard input or standard output.
func isStandard(p plan.Place) bool {
	return p.Kind == plan.Console || p.Kind == plan.File && (p.Name.Value == "-" || p.Name.Value == "/dev/stdout")
}

func isTopic(p plan.Place) bool { return p.Kind == plan.Topic || p.Kind == plan.TopicPattern }

// label names a place in a message.
func label(p plan.Place) string {
	if isTopic(p) {
		return fmt.Sprintf("topic '%s'", p.Name.Shown)
	}
	return fmt.Sprintf("'%s'", p.Name.Shown)
}

func errorAt(at diag.Span, hint, format string, args ...any) diag.Diagnostic {
	return diag.Diagnostic{Span: at, Message: fmt.Sprintf(format, args...), Hint: hint}
}

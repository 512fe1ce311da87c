package engine

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/connector/file"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// files are what one run reads and writes on disk.
type files struct {
	script  *Script
	stdin   io.Reader
	outputs *file.Outputs
	targets *targets
	undo    undo
}

func newFiles(s *Script, stdin io.Reader, stdout io.Writer) *files {
	return &files{script: s, stdin: stdin, outputs: file.NewOutputs(stdout), targets: newTargets(s)}
}

// survey reports each input that is missing and that no job may write. It returns
// how many bytes the jobs will read, or 0 if that is not known.
func (f *files) survey() (int64, error) {
	var problems diag.List
	size, known := int64(0), true
	for _, t := range f.script.tasks {
		for _, r := range t.reads {
			if !r.source.Ends || t.mode != staged {
				known = false // it opens its sources itself, and may wait for them
				continue
			}
			fed := f.script.feeding(t, r) != never
			if _, _, err := f.inputs(r.source.Place); err != nil && !fed {
				problems = append(problems, placeError(r.source.Place.At, err).Problems...)
			}
			known = known && !fed && r.extent.files != nil
			if !known {
				continue
			}
			for _, info := range r.extent.files.existing {
				extension := strings.ToLower(filepath.Ext(info.Name()))
				known = known && info.Mode().IsRegular() && extension != ".gz" && extension != ".zst"
				size += info.Size()
			}
		}
	}
	switch {
	case problems != nil:
		return 0, &PlaceError{problems}
	case !known:
		return 0, nil
	}
	return size, nil
}

// inputs lists the files of a place. For topics it also says which is whose.
func (f *files) inputs(p plan.Place) ([]format.Input, []topicFile, error) {
	if !isTopic(p) {
		inputs, err := file.Inputs(p, f.stdin)
		return inputs, nil, err
	}
	o := f.script.options
	topics := o.localFiles(p, f.undo.namesIn(resolveFolder(o.Local))...)
	if len(topics) == 0 {
		return nil, nil, &PlaceError{diag.List{o.missingTopic(p)}}
	}
	var inputs []format.Input
	for _, topic := range topics {
		name := plan.Text{Value: topic.topic, Shown: topic.topic}
		if p.Kind == plan.Topic {
			name = p.Name
		}
		one, err := file.Inputs(o.localPlace(p, name, suffixOf(topic.envelope)), nil)
		if err != nil {
			return nil, nil, err
		}
		inputs = append(inputs, one[0])
	}
	return inputs, topics, nil
}

// commitFeeders commits the files that earlier jobs wrote for a source, if there are any.
func (f *files) commitFeeders(t *task, source *plan.Source) error {
	r := t.reads[slices.IndexFunc(t.reads, func(r reading) bool { return r.source == source })]
	if f.script.feeding(t, r) == never {
		return nil
	}
	return f.commitFor(r)
}

func (f *files) openSource(t *task, source *plan.Source) (pipe.Source, error) {
	if err := f.commitFeeders(t, source); err != nil {
		return nil, err
	}
	inputs, topics, err := f.inputs(source.Place)
	switch {
	case err != nil:
		return nil, placeError(source.Place.At, err)
	case topics != nil:
		return newTopicSource(source, topics, inputs, format.Limits{}), nil
	}
	return format.NewSource(source, inputs, format.Limits{}), nil
}

// commitFor commits the files that earlier jobs wrote for a reading, in a way
// that abort can take back.
func (f *files) commitFor(r reading) error {
	var paths []string
	for _, written := range f.targets.files() {
		if r.extent.files.meets(written) == surely {
			paths = append(paths, written.prefix)
		}
	}
	return f.undo.replace(paths, func() error {
		if !isTopic(r.source.Place) {
			return f.outputs.CommitFor(r.source.Place)
		}
		for _, path := range paths {
			if err := f.outputs.CommitFor(plan.Place{Name: plan.Text{Value: path}}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *files) openSink(t *task, w *writing) (*format.Sink, error) {
	return f.openSinkIn(f.outputs, t, w)
}

func (f *files) openSinkIn(outputs destinations, t *task, w *writing) (*format.Sink, error) {
	o, out := f.script.options, w.output
	p, rules := out.Place, file.Rules{}
	if isTopic(p) {
		if out.Target != nil {
			rules.Suffix = suffixOf(o.Records)
			p.Dir = o.Local
		} else {
			p = o.localPlace(p, p.Name, suffixOf(o.Records))
		}
		p.Envelope = o.Records
	}
	if out.Target != nil {
		dest := &claiming{Destination: outputs.Computed(p, rules), targets: f.targets, task: t, writing: w, opened: make(map[string]io.Writer)}
		return format.NewSink(placed(out, p), dest), nil
	}
	dest, err := outputs.Destination(p, false)
	if err != nil {
		return nil, placeError(p.At, err)
	}
	return format.NewSink(placed(out, p), dest), nil
}

func (f *files) commit() error {
	if err := f.outputs.Commit(); err != nil {
		return err
	}
	f.undo.forget()
	return nil
}

// abort leaves the disk as it was. After commit it does nothing.
func (f *files) abort() error {
	err := f.undo.restore()
	f.outputs.Abort()
	return err
}

// claiming is the destination of a computed output, which claims each target
// before it is written.
type claiming struct {
	format.Destination
	targets *targets
	task    *task
	writing *writing
	opened  map[string]io.Writer // a sink's writers flush one at a time
}

func (c *claiming) Check(target []byte) *vec.Fault {
	if isTopic(c.writing.output.Place) {
		if fault := checkTopicName(target); fault != nil {
			return fault
		}
	}
	return c.Destination.Check(target)
}

func (c *claiming) File(target string) (w io.Writer, err error) {
	if w = c.opened[target]; w != nil {
		return w, nil
	}
	if _, err = c.targets.claim(c.task, c.writing, target); err != nil {
		return nil, err
	}
	if w, err = c.Destination.File(target); err == nil {
		c.opened[target] = w
	}
	return w, err
}

package engine

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// writing returns the task's writing of an output.
func (t *task) writing(out *plan.Output) *writing {
	return t.writes[slices.IndexFunc(t.writes, func(w *writing) bool { return w.output == out })]
}

func (w *writing) mayCompute(name string) bool {
	return w.output.Target != nil && strings.HasPrefix(name, w.output.Place.Name.Value)
}

func checkTopicName(name []byte) *vec.Fault {
	if plan.IsTopicName(name) {
		return nil
	}
	return vec.Faultf("the computed topic cannot be written: %s", topicRule)
}

// targets holds computed paths and topics to the rules that Compile applies to
// fixed ones, as each first turns up.
type targets struct {
	script *Script
	mu     sync.Mutex
	owners map[string]owner // by resolved path
}

type owner struct {
	task    *task
	writing *writing
	file    *names
}

func newTargets(s *Script) *targets {
	all := &targets{script: s, owners: make(map[string]owner)}
	for _, t := range s.tasks {
		for _, w := range t.writes {
			if w.extent.files.isOne() {
				all.owners[w.extent.files.prefix] = owner{t, w, w.extent.files}
			}
		}
	}
	return all
}

// files returns the fixed output files, and the computed ones so far.
func (all *targets) files() []*names {
	all.mu.Lock()
	defer all.mu.Unlock()
	var files []*names
	for _, o := range all.owners {
		files = append(files, o.file)
	}
	return files
}

// claim returns the extent of a computed name, if the task may write it.
func (all *targets) claim(t *task, w *writing, target string) (extent, error) {
	p := w.output.Place
	written := all.script.options.targetExtent(w.output, target)
	shown := "'" + p.Name.Shown + strings.TrimPrefix(target, p.Name.Value) + "'"
	refuse := func(hint, format string, args ...any) (extent, error) {
		return extent{}, &PlaceError{diag.List{errorAt(p.At, hint, format, args...)}}
	}
	const apart = "start the computed name with a folder or a prefix that nothing else uses"

	for _, reader := range all.script.tasks {
		for _, r := range reader.reads {
			switch {
			case r.extent.meets(written) != surely:
			case reader == t:
				return refuse(apart, "the job would overwrite its own input, %s", shown)
			case !reader.waitsFor(t):
				return refuse(apart, "%s is read at %s, by a job that cannot wait for this one", shown, r.source.Place.At)
			}
		}
	}
	if written.files == nil {
		return written, nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	switch other, taken := all.owners[written.files.prefix]; {
	case !taken:
		all.owners[written.files.prefix] = owner{t, w, written.files}
	case other.writing == w:
	case other.task == t:
		return refuse(apart, "two outputs of one job write %s", shown)
	case checkAppend(other.writing.output, w.output) != nil:
		return refuse(apart, "%s is also written at %s, with other columns or in another format", shown, other.writing.output.Place.At)
	}
	return written, nil
}

// Reads reports whether a file, perhaps named through a link, is an input of the script.
func (s *Script) Reads(path string) bool {
	file := extent{files: oneFile(path)}
	return slices.ContainsFunc(s.tasks, func(t *task) bool {
		return slices.ContainsFunc(t.reads, func(r reading) bool { return r.extent.meets(file) == surely })
	})
}

// CheckSpareFile says why a file that is no part of the script cannot be written, if it cannot.
func (s *Script) CheckSpareFile(path string) error {
	if found := statAll(path); found != nil && found[0].IsDir() {
		return errors.New("it is a folder")
	}
	if statAll(filepath.Dir(path)) == nil {
		return errors.New("its folder does not exist")
	}
	if s.Reads(path) {
		return errors.New("the script reads it")
	}
	spare := extent{files: oneFile(path)}
	for _, t := range s.tasks {
		if slices.ContainsFunc(t.writes, func(w *writing) bool { return w.extent.meets(spare) == surely }) {
			return errors.New("the script writes it")
		}
	}
	return nil
}

package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamsql/streamsql/internal/checkpoint"
	"github.com/streamsql/streamsql/internal/connector/file"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
)

// openLive opens a path, a glob, "-" or a topic of the local folder, to be resumed or followed.
func (f *files) openLive(t *task, source *plan.Source, o pipe.Reading) (live pipe.Live, err error) {
	p := source.Place
	if !isTopic(p) && file.IsStream(p) {
		return f.openOnce(t, source, o)
	}
	if err := f.commitFeeders(t, source); err != nil {
		return nil, err
	}
	if isTopic(p) {
		topics := newTopics(source, format.Limits{})
		live, err = file.OpenLive(f.topicSet(p), topics, func(name string, input format.Input, r format.Resumption) format.Cursor {
			topic, _ := topicOfFile(name)
			return topics.add(topicFile{topic: topic, envelope: strings.HasSuffix(name, recordsSuffix)}, input, r)
		}, o)
	} else {
		records := format.NewGrowing(source, format.Limits{})
		live, err = file.OpenLive(file.SetOf(p), records, func(_ string, input format.Input, r format.Resumption) format.Cursor {
			return records.Add(input, r)
		}, o)
	}
	if err != nil {
		return nil, placeError(p.At, err)
	}
	return live, nil
}

// openOnce opens a place whose bytes cannot be read again.
func (f *files) openOnce(t *task, source *plan.Source, o pipe.Reading) (pipe.Live, error) {
	if p := source.Place; o.Ledger != nil && !o.Table {
		without := "run without --state"
		if t.mode != folder {
			without = "leave out CREATE PIPELINE"
		}
		return nil, placeError(p.At, errors.New("cannot keep a position in "+label(p)+
			": standard input and pipes cannot be read again; save the input to a file, or "+without))
	}
	records, err := f.openSource(t, source)
	if err != nil {
		return nil, err
	}
	return file.Once(records), nil
}

// topicSet returns the files of the local folder that stand for a topic, or a pattern of topics.
func (f *files) topicSet(p plan.Place) file.Set {
	o := f.script.options
	return file.Set{
		Folder: resolveFolder(o.Local),
		List: func() ([]string, error) {
			var names []string
			for _, topic := range o.localFiles(p, f.undo.namesIn(resolveFolder(o.Local))...) {
				names = append(names, filepath.Base(topic.path))
			}
			return names, nil
		},
		Shown: func(name string) string {
			if rest, ok := strings.CutPrefix(name, p.Name.Value); ok && p.Kind == plan.Topic {
				name = p.Name.Shown + rest
			}
			return diag.Printable(filepath.Join(o.Local, name))
		},
		Missing: func() error { return &PlaceError{diag.List{o.missingTopic(p)}} },
	}
}

// newAppender returns the output files of a job that commits as it goes, recovered.
func (f *files) newAppender(mode file.AppendMode, ledger *checkpoint.Ledger, stateDir string) (*file.Appender, error) {
	// Outputs may move with the local folder, or with a script that names them.
	anchors := file.Anchors{}
	if local := f.script.options.Local; local != "" {
		anchors.Add("local", local)
	}
	var folders []string
	for _, t := range f.script.tasks {
		for _, w := range t.writes {
			if p := w.output.Place; p.Kind == plan.File && !filepath.IsAbs(p.Name.Value) && !slices.Contains(folders, p.Dir) {
				anchors.Add(fmt.Sprintf("script %d", len(folders)), p.Dir)
				folders = append(folders, p.Dir)
			}
		}
	}
	return f.outputs.Appender(mode, ledger, stateDir, anchors)
}

// openAppending is openSink for a job that commits as it goes.
func (f *files) openAppending(a *file.Appender, t *task, w *writing) (*format.Sink, error) {
	return f.openSinkIn(a, t, w)
}

// destinations are a *file.Outputs or a *file.Appender.
type destinations interface {
	Destination(p plan.Place, computed bool) (format.Destination, error)
	Computed(p plan.Place, rules file.Rules) format.Destination
}

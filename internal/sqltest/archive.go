package sqltest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/streamsql/streamsql/internal/diag"
)

// kind is the words that open a section's heading.
type kind string

const (
	scriptSection kind = "script"
	setSection    kind = "set"
	fileSection   kind = "file"
	given         kind = "given"
	end           kind = "end"
	expectRows    kind = "expect"
	expectError   kind = "expect error"
	expectWarning kind = "expect warning"
	expectPlan    kind = "expect plan"
)

// A step is a section of the archive.
type step struct {
	kind      kind
	name      string // of the source, sink or file
	records   bool
	unordered bool
	line      int // of its heading
	section   int // its index in the archive
	body      []byte
}

// A test is a parsed *.sqltest file.
type test struct {
	archive   *txtar.Archive
	script    *diag.File
	variables map[string]string
	files     map[string][]byte // by path, from where the test is run
	steps     []step            // those that act or expect
	lastLine  int
}

// parse reads a test, and reports every mistake in its form.
func parse(path string, text []byte) (*test, []Failure) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	t := &test{archive: txtar.Parse(text), variables: make(map[string]string), files: make(map[string][]byte)}
	var failures []Failure
	line := 1 + bytes.Count(t.archive.Comment, []byte("\n"))
	for i, section := range t.archive.Files {
		s, err := parseHeading(section.Name)
		s.line, s.section, s.body = line, i, section.Data
		if err == nil {
			err = t.add(path, s)
		}
		if err != nil {
			failures = append(failures, failure(path, line, err.Error()))
		}
		line += 1 + bytes.Count(section.Data, []byte("\n"))
	}
	t.lastLine = max(line-1, 1)
	if t.script == nil && failures == nil {
		failures = append(failures, failure(path, 1, "the test has no -- script -- section"))
	}
	return t, failures
}

func parseHeading(heading string) (step, error) {
	switch k := kind(strings.Join(strings.Fields(heading), " ")); k {
	case scriptSection, setSection, end, expectError, expectWarning, expectPlan:
		return step{kind: k}, nil
	}
	word, name, _ := strings.Cut(heading, " ")
	s := step{kind: kind(word), name: strings.TrimSpace(name)}
	switch s.kind {
	case expectRows:
		s.name, s.unordered = strings.CutSuffix(s.name, " unordered")
		s.name, s.records = strings.CutSuffix(s.name, " records")
		if !s.unordered {
			s.name, s.unordered = strings.CutSuffix(s.name, " unordered")
		}
	case given:
		s.name, s.records = strings.CutSuffix(s.name, " records")
	case fileSection:
	case scriptSection, setSection, end:
		return s, fmt.Errorf("%s takes no name", word)
	default:
		hint := diag.DidYouMean(word, []string{"script", "set", "file", "given", "expect", "end"})
		if hint == "" {
			hint = "the steps are script, set, file, given, expect and end"
		}
		return s, fmt.Errorf("unknown step %q\n%s", word, hint)
	}
	if s.name = strings.TrimSpace(s.name); s.name == "" {
		return s, fmt.Errorf("%s needs a name", word)
	}
	if len(s.name) > 2 && s.name[0] == '\'' && s.name[len(s.name)-1] == '\'' {
		s.name = s.name[1 : len(s.name)-1]
	}
	return s, nil
}

func (t *test) add(path string, s step) error {
	switch s.kind {
	case scriptSection:
		if t.script != nil {
			return fmt.Errorf("the test has a second script")
		}
		// The blank lines make the script's line numbers those of the test.
		t.script = &diag.File{Name: path, Text: strings.Repeat("\n", s.line) + string(s.body)}
		return nil
	case setSection:
		for _, line := range filledLines(s.body) {
			name, value, ok := strings.Cut(line, "=")
			if !ok || name == "" {
				return fmt.Errorf("each line of set is NAME=VALUE")
			}
			t.variables[name] = value
		}
		return nil
	case fileSection:
		name := filepath.Join(filepath.Dir(path), s.name)
		if _, repeated := t.files[name]; repeated {
			return fmt.Errorf("the test has a second file %s", s.name)
		}
		t.files[name] = s.body
		return nil
	case given, end:
		if t.has(end) {
			return fmt.Errorf("%s comes after end, when the inputs have ended", s.kind)
		}
		if s.kind == end && len(filledLines(s.body)) > 0 {
			return fmt.Errorf("end takes no lines\nrows go under an expect")
		}
	case expectError:
		if t.has(expectError) {
			return fmt.Errorf("the test has a second expect error\nthe first error stops the script: put all its parts in one section")
		}
	}
	t.steps = append(t.steps, s)
	return nil
}

func (t *test) has(k kind) bool { return len(t.stepsOf(k)) > 0 }

func (t *test) stepsOf(k kind) []step {
	var steps []step
	for _, s := range t.steps {
		if s.kind == k {
			steps = append(steps, s)
		}
	}
	return steps
}

// lines splits text, leaving out the line breaks.
func lines(text []byte) []string {
	var all []string
	for line := range strings.Lines(string(text)) {
		all = append(all, strings.TrimSuffix(line, "\n"))
	}
	return all
}

// filledLines is lines, less the blank ones.
func filledLines(text []byte) []string {
	var filled []string
	for _, line := range lines(text) {
		if strings.TrimSpace(line) != "" {
			filled = append(filled, line)
		}
	}
	return filled
}

func joinLines(lines []string) []byte {
	var text []byte
	for _, line := range lines {
		text = append(append(text, line...), '\n')
	}
	return text
}

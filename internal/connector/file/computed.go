package file

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/vec"
)

// Limits of a computed path, which are those of the usual file systems.
const (
	maxNameSize = 255
	maxPathSize = 4000
)

const (
	maxVerdicts  = 1 << 16 // remembered by a destination
	maxShownSize = 200
)

// Rules say more about the computed paths of an output.
type Rules struct {
	Suffix string       // added to each path, such as ".jsonl" to a topic
	Inputs []plan.Place // what the job reads; a path that is one of those files is refused
}

// Computed returns the destination of an output whose rows each compute a path.
// Those must stay in the folder of p's name, which is their leading literal.
func (o *Outputs) Computed(p plan.Place, rules Rules) format.Destination {
	folder, _ := filepath.Split(p.Name.Value)
	c := &computed{
		outputs: o, place: p, suffix: rules.Suffix, folder: locate(p.Dir, folder),
		inputs: make(map[string]bool), verdicts: make(map[string]*vec.Fault), files: make(map[string]*output),
	}
	c.resolved = resolve(c.folder)
	for _, input := range rules.Inputs {
		names, _ := list(input) // reading it reports the error
		for _, name := range names {
			c.inputs[resolve(locate(input.Dir, name))] = true
		}
	}
	return c
}

type computed struct {
	outputs          *Outputs
	place            plan.Place
	suffix           string
	folder, resolved string
	inputs           map[string]bool

	mu       sync.RWMutex
	verdicts map[string]*vec.Fault
	files    map[string]*output
}

func (c *computed) Check(target []byte) *vec.Fault {
	c.mu.RLock()
	fault, known := c.verdicts[string(target)]
	c.mu.RUnlock()
	if known {
		return fault
	}
	if reason := c.refusal(string(target)); reason != "" {
		fault = vec.Faultf("the path '%s' %s", c.shown(string(target)), reason)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.verdicts) >= maxVerdicts {
		clear(c.verdicts)
	}
	if len(target) <= maxPathSize {
		c.verdicts[string(target)] = fault
	}
	return fault
}

func (c *computed) path(target string) string { return locate(c.place.Dir, target+c.suffix) }

func (c *computed) shown(target string) string {
	shown, ok := shownAs(c.place.Name, target+c.suffix)
	if !ok {
		shown = c.place.Name.Shown + "…"
	}
	if len(shown) > maxShownSize {
		shown = strings.ToValidUTF8(shown[:maxShownSize], "") + "…"
	}
	return diag.Printable(shown)
}

// refusal says why a target cannot be written, or is empty if it can.
func (c *computed) refusal(target string) string {
	path := c.path(target)
	switch {
	case strings.IndexByte(target, 0) >= 0:
		return "holds a NUL character"
	case !namesFile(target):
		return "does not end in a file's name"
	case len(path) > maxPathSize:
		return "is too long"
	}
	for part := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if len(part) > maxNameSize {
			return fmt.Sprintf("has a part of more than %d bytes", maxNameSize)
		}
	}
	_, inside := below(c.folder, path)
	if !inside || filepath.IsAbs(target) && !filepath.IsAbs(c.place.Name.Value) {
		return "leaves the sink's folder"
	}
	path = resolve(path)
	switch _, inside = below(c.resolved, path); {
	case !inside:
		return "leaves the sink's folder through a symbolic link"
	case c.inputs[path]:
		return "is a file that this job reads, and a job cannot overwrite its input"
	case isStagedName(filepath.Base(path)):
		return "has a name that is kept for unfinished output"
	}
	return ""
}

func (c *computed) File(target string) (io.Writer, error) {
	c.mu.RLock()
	f := c.files[target]
	c.mu.RUnlock()
	if f != nil {
		return f, nil
	}
	if fault := c.Check([]byte(target)); fault != nil {
		return nil, errors.New(fault.Message)
	}
	f, err := c.outputs.file(c.path(target), c.shown(target), c.place, true)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files[target] = f
	return f, nil
}

package console

import (
	"bytes"
	"io"

	"github.com/streamsql/streamsql/internal/diag"
)

// Escaping returns a writer to a terminal that escapes what the terminal would
// obey, except for line breaks and tabs. A write must not split a character.
func Escaping(w io.Writer) io.Writer { return escaper{w} }

type escaper struct{ w io.Writer }

func (e escaper) Write(p []byte) (int, error) {
	out := make([]byte, 0, len(p))
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\n\t")
		if end < 0 {
			out = append(out, diag.Printable(string(rest))...)
			break
		}
		out = append(append(out, diag.Printable(string(rest[:end]))...), rest[end])
		rest = rest[end+1:]
	}
	if _, err := e.w.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}

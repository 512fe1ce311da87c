package console

import (
	"io"
	"strings"
	"testing"
)

func TestEscaping(t *testing.T) {
	for text, want := range map[string]string{
		"é,b\tc\n\nd":              "é,b\tc\n\nd",
		"\x1b[2J,\r\n":             `\x1b[2J,\r` + "\n",
		"{\"a\":\"\u009b\u202e\"}": `{"a":"\u009b\u202e"}`,
	} {
		var screen strings.Builder
		if n, err := io.WriteString(Escaping(&screen), text); n != len(text) || err != nil || screen.String() != want {
			t.Errorf("%q gave %q, %d, %v; want %q", text, screen.String(), n, err, want)
		}
	}
}

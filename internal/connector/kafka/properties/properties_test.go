package properties_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/connector/kafka/properties"
)

func parse(text string) (map[string]string, error) {
	var set properties.Set
	err := set.Parse("f", []byte(text))
	values := map[string]string{}
	for _, p := range set.Rest() {
		values[p.Name] = p.Value
	}
	return values, err
}

func TestParse(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"a=1\r\n b : 2\rc 3\nd":          {"a": "1", "b": "2", "c": "3", "d": ""},
		"# a=1\\\nb=2\n ! c\n\n":         {"b": "2"},
		"a=1\\\n   2\\\n#3\nb=\\\\\nc\\": {"a": "12#3", "b": `\`, "c": ""},
		`a\=\ b==\t\u00e9\ud83d\ude00\q`: {"a= b": "=\té😀q"},
		"\uFEFFa=1\na=2 ":                {"a": "2 "},
		"a=\xe9":                         {"a": "é"},
		"sasl.password=a\\u\\ \nb=1":     {"sasl.password": `a\u\`, "b": "1"},
	} {
		if got, err := parse(text); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"\na=\\u12", "\na=C:\\users"} {
		if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), "f:2: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestParseJAAS(t *testing.T) {
	login, err := properties.ParseJAAS(`a.b.Module REQUIRED /* c */ user = me pass="a;\"=" other=';' ; // d`)
	if want := map[string]string{"user": "me", "pass": `a;"=`, "other": ";"}; err != nil || login.Module != "Module" || !maps.Equal(login.Options, want) {
		t.Errorf("got %q, %v", login, err)
	}
	for _, text := range []string{"", "M;", "M required", "M required a;", "M required a=;", `M required a="b;`, "M required; N required;"} {
		if _, err := properties.ParseJAAS(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// Any bytes are parsed or refused, and any text survives being escaped.
func FuzzParse(f *testing.F) {
	f.Add("a = b\\\n \\u00e9 😀")
	f.Fuzz(func(t *testing.T, text string) {
		if _, _ = parse(text); !utf8.ValidString(text) {
			return
		}
		var escaped strings.Builder
		for _, unit := range utf16.Encode([]rune(text)) {
			fmt.Fprintf(&escaped, "\\u%04x\\\n ", unit)
		}
		if got, err := parse("k=" + escaped.String()); err != nil || got["k"] != text {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func FuzzParseJAAS(f *testing.F) {
	f.Add(`M required a="b\"" /* */ c='d';`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, _ = properties.ParseJAAS(text); !utf8.ValidString(text) {
			return
		}
		got, err := properties.ParseJAAS(`M required k="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `";`)
		if err != nil || got.Options["k"] != text {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

package difftest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
)

// A value is nil for NULL, failed, a bool, an *apd.Decimal for any exact number,
// a float64, a string (for BYTES too), a time.Time, a time.Duration, or a doc.
type value any

// failed is a value that could not be had.
type failed struct{}

// A doc is compact JSON other than null: a JSON value, an ARRAY or a STRUCT.
type doc string

// A member is one member of an object.
type member struct {
	name     string
	value    value // nil, failed or a doc
	declared bool
	alias    string
}

func isFailed(v value) bool { return v == failed{} }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// parseDoc reads JSON text, and fails if it is not well formed.
func parseDoc(text string) value {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil {
		return failed{}
	}
	if compact.String() == "null" {
		return nil
	}
	return doc(compact.String())
}

func startsWith(v value, c byte) bool {
	d, ok := v.(doc)
	return ok && d[0] == c
}

func isObject(v value) bool { return startsWith(v, '{') }
func isArray(v value) bool  { return startsWith(v, '[') }

// membersOf returns none unless v is an object.
func membersOf(v value) []member {
	if !isObject(v) {
		return nil
	}
	var members []member
	d := json.NewDecoder(strings.NewReader(string(v.(doc))))
	for must(d.Token()); d.More(); {
		name := must(d.Token()).(string)
		var raw json.RawMessage
		must(0, d.Decode(&raw))
		members = append(members, member{name: name, value: parseDoc(string(raw))})
	}
	return members
}

// elementsOf returns none unless v is an array.
func elementsOf(v value) []value {
	if !isArray(v) {
		return nil
	}
	var raws []json.RawMessage
	must(0, json.Unmarshal([]byte(v.(doc)), &raws))
	elements := make([]value, len(raws))
	for i, raw := range raws {
		elements[i] = parseDoc(string(raw))
	}
	return elements
}

func objectOf(members []member) value {
	parts := make([]string, len(members))
	for i, m := range members {
		if isFailed(m.value) {
			return failed{}
		}
		parts[i] = jsonOf(m.name) + ":" + jsonOf(m.value)
	}
	return doc("{" + strings.Join(parts, ",") + "}")
}

func arrayOf(elements []value) value {
	parts := make([]string, len(elements))
	for i, e := range elements {
		if isFailed(e) {
			return failed{}
		}
		parts[i] = jsonOf(e)
	}
	return doc("[" + strings.Join(parts, ",") + "]")
}

// docOf returns a value as JSON. NULL and a failure stay as they are.
func docOf(v value) value {
	if v == nil || isFailed(v) {
		return v
	}
	return doc(jsonOf(v))
}

func jsonOf(v value) string {
	switch v := v.(type) {
	case doc:
		return string(v)
	case *apd.Decimal:
		return v.Text('f')
	case time.Time:
		return `"` + textOf(v) + `"`
	}
	var out strings.Builder
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	must(0, e.Encode(v))
	return strings.TrimSuffix(out.String(), "\n")
}

// textOf is CAST(v AS STRING).
func textOf(v value) string {
	switch v := v.(type) {
	case string:
		return v
	case time.Time:
		if v.Nanosecond()%1e6 != 0 {
			return v.UTC().Format("2006-01-02T15:04:05.000000Z")
		}
		return v.UTC().Format("2006-01-02T15:04:05.000Z")
	case doc:
		var text string
		if json.Unmarshal([]byte(v), &text) == nil {
			return text
		}
	}
	return jsonOf(v)
}

var numeral = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func parseNumber(text string) (*apd.Decimal, bool) {
	if !numeral.MatchString(text) {
		return nil, false
	}
	d, _, err := apd.NewFromString(text)
	if err != nil {
		return nil, false
	}
	return unsigned(d), true
}

// unsigned takes the sign off a zero.
func unsigned(d *apd.Decimal) *apd.Decimal {
	d.Negative = d.Negative && !d.IsZero()
	return d
}

func integer(n int) *apd.Decimal { return apd.New(int64(n), 0) }

// respell writes JSON again with plain escapes, and its numbers as number gives them.
func respell(v value, number func(string) string) value {
	switch {
	case v == nil:
		return nil
	case isObject(v):
		members := membersOf(v)
		for i := range members {
			members[i].value = respell(members[i].value, number)
		}
		return objectOf(members)
	case isArray(v):
		elements := elementsOf(v)
		for i := range elements {
			elements[i] = respell(elements[i], number)
		}
		return arrayOf(elements)
	case startsWith(v, '"'):
		return docOf(textOf(v))
	case startsWith(v, 't') || startsWith(v, 'f'):
		return v
	}
	return doc(number(textOf(v)))
}

func shortest(number string) string {
	d, _ := parseNumber(number)
	d.Reduce(d)
	return d.Text('f')
}

// compare orders two values of one type, neither NULL nor failed.
func compare(a, b value) int {
	switch a := a.(type) {
	case bool:
		return cmp.Compare(jsonOf(a), jsonOf(b))
	case *apd.Decimal:
		return a.Cmp(b.(*apd.Decimal))
	case float64:
		return cmp.Compare(a, b.(float64))
	case string:
		return cmp.Compare(a, b.(string))
	case time.Time:
		return a.Compare(b.(time.Time))
	case time.Duration:
		return cmp.Compare(a, b.(time.Duration))
	case doc:
		return compareDocs(a, b.(doc))
	}
	panic(fmt.Sprintf("the model cannot compare a %T", a))
}

// compareDocs goes by text, but what reads as a number comes first, by size.
func compareDocs(a, b doc) int {
	x, y := textOf(respell(a, shortest)), textOf(respell(b, shortest))
	p, xIsNumber := parseNumber(x)
	q, yIsNumber := parseNumber(y)
	switch {
	case xIsNumber && yIsNumber:
		return cmp.Or(p.Cmp(q), cmp.Compare(x, y))
	case xIsNumber:
		return -1
	case yIsNumber:
		return 1
	}
	return cmp.Compare(x, y)
}

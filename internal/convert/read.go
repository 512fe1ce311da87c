package convert

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A parser reads text into a row, for a type that is not itself held as text.
type parser func(text []byte, out *vec.Vector, row int32) error

func textParser(to types.Type, o Options) parser {
	var parse parser
	switch to.Kind {
	case types.Boolean:
		parse = intParser(func(text []byte) (int64, error) { return parseBoolean(text, o.Explicit) })
	case types.Date:
		parse = intParser(func(text []byte) (int64, error) { return readDate(text, o.Explicit) })
	case types.Time:
		parse = intParser(func(text []byte) (int64, error) { return readTime(text, o.Explicit) })
	case types.Timestamp:
		parse = intParser(func(text []byte) (int64, error) { return readTimestamp(text, o.Clock) })
	case types.Interval, types.Months:
		parse = intParser(func(text []byte) (int64, error) { return readInterval(text, to.Kind) })
	default:
		parse = numberParser(to, false)
	}
	if !o.Explicit {
		return parse
	}
	return func(text []byte, out *vec.Vector, row int32) error {
		return parse(bytes.Trim(text, " \t\n\v\f\r"), out, row)
	}
}

func intParser(parse func([]byte) (int64, error)) parser {
	return func(text []byte, out *vec.Vector, row int32) (err error) {
		out.Ints[row], err = parse(text)
		return err
	}
}

// parseBoolean takes, for CAST, PostgreSQL's words and any clear start of one.
func parseBoolean(text []byte, explicit bool) (int64, error) {
	words := [...]string{"false", "true", "0", "1", "no", "yes", "off", "on"}
	for i, word := range words {
		spelled := i < 4 && len(text) == len(word)
		if explicit {
			spelled = len(text) <= len(word) && len(text) > 0 && (len(text) > 1 || word[0] != 'o')
		}
		if spelled && strings.EqualFold(string(text), word[:len(text)]) {
			return int64(i % 2), nil
		}
	}
	return 0, errSpelling
}

// jsonStep reads JSON as a type that is not nested.
func jsonStep(to types.Type, o Options) step {
	switch to.Kind {
	case types.String:
		return jsonToString
	case types.Bytes:
		return jsonToBytes
	}
	text := textParser(to, o)
	number, boolean := text, text
	switch {
	case to.Kind == types.Interval || to.Kind == types.Months:
		boolean = func([]byte, *vec.Vector, int32) error { return errSpelling }
	case o.Explicit && to.IsInteger():
		number, boolean = numberParser(to, true), textParser(types.Of(types.Boolean), o)
	case o.Explicit && to.Kind == types.Boolean:
		number = intParser(integerAsBoolean)
	}
	return func(a *vec.Arena, in, out *vec.Vector, row int32) error {
		switch value := in.Text[row]; rawjson.KindOf(value) {
		case rawjson.Null:
			return setNull(a, in, out, row)
		case rawjson.String:
			return text(rawjson.Unquote(a, value), out, row)
		case rawjson.Number:
			return number(value, out, row)
		case rawjson.Bool:
			return boolean(value, out, row)
		}
		return errSpelling
	}
}

func integerAsBoolean(text []byte) (int64, error) {
	n, err := parseInteger(text, false)
	return int64(min(uint64(n), 1)), err
}

func jsonToString(a *vec.Arena, in, out *vec.Vector, row int32) error {
	switch value := in.Text[row]; rawjson.KindOf(value) {
	case rawjson.Null:
		out.State[row] = vec.Null
	case rawjson.String:
		out.Text[row] = rawjson.Unquote(a, value)
	default:
		out.Text[row] = value
	}
	return nil
}

func jsonToBytes(a *vec.Arena, in, out *vec.Vector, row int32) error {
	switch value := in.Text[row]; rawjson.KindOf(value) {
	case rawjson.Null:
		return setNull(a, in, out, row)
	case rawjson.String:
		text := rawjson.Unquote(a, value)
		if decoded, err := base64.StdEncoding.AppendDecode(a.Tail(), text); err == nil {
			out.Text[row] = a.Keep(decoded)
			return nil
		}
	}
	return errBase64
}

// parseJSON reads a STRING as JSON text.
func parseJSON(a *vec.Arena, in, out *vec.Vector, row int32) error {
	text := in.Text[row]
	if err := rawjson.Valid(text); err != nil {
		return fmt.Errorf("at byte %d: %w", err.Offset+1, err)
	}
	if out.Text[row] = a.Keep(rawjson.Compact(a.Tail(), text)); rawjson.KindOf(out.Text[row]) == rawjson.Null {
		out.State[row] = vec.Null
	}
	return nil
}

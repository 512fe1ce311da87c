package fn

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/rawjson"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// opTransform defines a transform that takes only the value and its field's name.
func opTransform(name string, result types.Kind, kernel Kernel) *Function {
	return opDefine(name, 2, 2, func([]Arg) (Binding, error) {
		return Binding{Params: opTypes(types.JSON, types.String), Result: types.Of(result), Kernel: kernel}, nil
	})
}

func opToJSON(c Call) {
	for _, row := range c.Sel {
		c.Out.Text[row] = opStringify(c.Arena, c.Args[0].Text[row])
	}
}

func opToJSONB(c Call) {
	for _, row := range c.Sel {
		value := c.Args[0].Text[row]
		if bytes.Contains(value, []byte(`\u`)) {
			value = c.Arena.Keep(opAppendJSONB(c.Arena.Tail(), value))
		}
		c.Out.Text[row] = opStringify(c.Arena, value)
	}
}

// opStringify turns an object or an array into a JSON string.
func opStringify(a *vec.Arena, value []byte) []byte {
	if value[0] != '{' && value[0] != '[' {
		return value
	}
	return a.Keep(rawjson.AppendString(a.Tail(), value))
}

// opAppendJSONB copies JSON without the escapes that PostgreSQL's jsonb refuses.
func opAppendJSONB(dst, value []byte) []byte {
	const escapeSize = len(`\u0000`)
	for {
		at := bytes.IndexByte(value, '\\')
		if at < 0 {
			return append(dst, value...)
		}
		dst, value = append(dst, value[:at]...), value[at:]
		switch r := opEscapedRune(value); {
		case r == 0:
			value = value[escapeSize:]
		case !utf16.IsSurrogate(r):
			dst, value = append(dst, value[:2]...), value[2:]
		case utf16.DecodeRune(r, opEscapedRune(value[escapeSize:])) == utf8.RuneError:
			dst, value = utf8.AppendRune(dst, utf8.RuneError), value[escapeSize:]
		default:
			dst, value = append(dst, value[:2*escapeSize]...), value[2*escapeSize:]
		}
	}
}

// opEscapedRune returns the code of the \u escape at the start of valid JSON, or -1.
func opEscapedRune(text []byte) rune {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return -1
	}
	code, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(code)
}

// opNumberText returns the digits of a number, of numeric text or of a boolean.
// For any other value it returns what no parser of numbers takes.
func opNumberText(a *vec.Arena, value []byte) []byte {
	switch value[0] {
	case 't':
		return a.Keep(append(a.Tail(), '1'))
	case 'f':
		return a.Keep(append(a.Tail(), '0'))
	case '"':
		text := bytes.TrimSpace(rawjson.Unquote(a, value))
		if len(bytes.Trim(text, "0123456789+-.eE")) > 0 {
			return nil
		}
		return text
	}
	return value
}

func opToInt(c Call) {
	for _, row := range c.Sel {
		number, parsed := decimal.Split(opNumberText(c.Arena, c.Args[0].Text[row]))
		whole, _, fits := number.Round(0, decimal.TowardZero)
		n, small := whole.Int64()
		if c.Out.Ints[row] = n; !parsed || !fits || !small {
			opFailTransform(c, row, ToInt, types.BigInt)
		}
	}
}

func opToFloat(c Call) {
	for _, row := range c.Sel {
		f, err := strconv.ParseFloat(string(opNumberText(c.Arena, c.Args[0].Text[row])), 64)
		if c.Out.Floats[row] = f; err != nil {
			opFailTransform(c, row, ToFloat, types.Double)
		}
	}
}

func opFailTransform(c Call, row int32, name string, to types.Kind) {
	c.Out.Fail(row, vec.Faultf(`field "%s": %s cannot convert %s to %s`,
		diag.Printable(string(c.Args[1].Text[row])), name, convert.Show(types.Of(types.JSON), c.Args[0], row), to))
}

func opBindAddSuffix(args []Arg) (Binding, error) {
	kernel := func(c Call) {
		for _, row := range c.Sel {
			text := opTextOf(c.Arena, c.Args[0].Text[row])
			c.Out.Text[row] = c.Arena.Keep(append(append(c.Arena.Tail(), text...), c.Args[2].Text[row]...))
		}
	}
	return Binding{Params: opTypes(types.JSON, types.String, types.String), Result: types.Of(types.String), Kernel: kernel},
		opNeed(AddSuffix, args, 2, types.String)
}

func opBindStringReplace(args []Arg) (Binding, error) {
	params := opTypes(types.JSON, types.String, types.String, types.String)
	// A variable that check leaves unset is NULL, and then no row reaches the kernel.
	if slices.ContainsFunc(args[2:], func(arg Arg) bool { return arg.Const != nil && arg.Const.State[0] == vec.Null }) {
		return Binding{Params: params, Result: types.Of(types.String), Kernel: func(Call) {}}, nil
	}
	pattern, ok := opConstText(args[2])
	if !ok {
		return Binding{}, &ArgError{Index: 2, Message: "the pattern must be a constant string"}
	}
	replacement, ok := opConstText(args[3])
	if !ok {
		return Binding{}, &ArgError{Index: 3, Message: "the replacement must be a constant string"}
	}
	re, err := opCompileRegexp(pattern)
	if err != nil {
		return Binding{}, &ArgError{Index: 2, Message: err.Error()}
	}
	template, ok := opTemplate(re, replacement)
	if !ok {
		return Binding{}, &ArgError{
			Index:   3,
			Message: fmt.Sprintf("the replacement names a group that the pattern lacks: it has %d", re.NumSubexp()),
			Hint:    "groups are in parentheses, and count from $1; write $$ for a dollar sign",
		}
	}
	kernel := func(c Call) {
		for _, row := range c.Sel {
			c.Out.Text[row] = re.ReplaceAll(opTextOf(c.Arena, c.Args[0].Text[row]), template)
		}
	}
	return Binding{Params: params, Result: types.Of(types.String), Kernel: kernel}, nil
}

// opTemplate respells a replacement for package regexp, which would take $1abc
// as one name, and an unknown group as empty. A $ that starts no group is itself.
func opTemplate(re *regexp.Regexp, replacement string) ([]byte, bool) {
	var template []byte
	for {
		before, rest, found := strings.Cut(replacement, "$")
		if template = append(template, before...); !found {
			return template, true
		}
		replacement = strings.TrimLeft(rest, "0123456789")
		group := rest[:len(rest)-len(replacement)]
		if name, after, closed := strings.Cut(rest, "}"); closed && rest[0] == '{' {
			group, replacement = name[1:], after
		} else if group == "" {
			template, replacement = append(template, "$$"...), strings.TrimPrefix(rest, "$")
			continue
		}
		index, err := strconv.Atoi(group)
		if err != nil {
			index = re.SubexpIndex(group)
		}
		if index < 0 || index > re.NumSubexp() {
			return nil, false
		}
		template = fmt.Appendf(template, "${%d}", index)
	}
}

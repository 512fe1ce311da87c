package fn

import (
	"bytes"
	"errors"
	"regexp"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"

	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// An opMatcher tests a text. It may use the arena's tail.
type opMatcher func(a *vec.Arena, text []byte) bool

// An opPatternCompiler's error does not quote the pattern, which may be a secret.
type opPatternCompiler func(pattern, escape string) (opMatcher, error)

// opBindMatch binds (text, pattern [, escape]).
func opBindMatch(name string, args []Arg, compile opPatternCompiler) (Binding, error) {
	binding := Binding{Result: types.Of(types.Boolean)}
	for i := range args {
		if err := opNeed(name, args, i, types.String); err != nil {
			return Binding{}, err
		}
		binding.Params = append(binding.Params, types.Of(types.String))
	}
	pattern, fixed := opConstText(args[1])
	escape, fixedEscape := `\`, true
	if len(args) > 2 {
		escape, fixedEscape = opConstText(args[2])
	}
	if utf8.RuneCountInString(escape) > 1 {
		return Binding{}, &ArgError{Index: 2, Message: errLikeEscapeLength.Error()}
	}
	if !fixed || !fixedEscape {
		show := opShowerOf(args[1], types.Of(types.String))
		binding.Kernel = func(c Call) { opMatchEach(c, compile, show) }
		return binding, nil
	}
	match, err := compile(pattern, escape)
	if err != nil {
		return Binding{}, &ArgError{Index: 1, Message: err.Error()}
	}
	binding.Kernel = func(c Call) {
		text := c.Args[0].Text
		for _, row := range c.Sel {
			c.Out.SetBool(row, match(c.Arena, text[row]))
		}
	}
	return binding, nil
}

// opMatchEach compiles each distinct pattern of a batch once.
func opMatchEach(c Call, compile opPatternCompiler, show opShower) {
	type source struct{ pattern, escape string }
	type compiled struct {
		match opMatcher
		fault *vec.Fault
	}
	known, escape := make(map[source]compiled), []byte{'\\'}
	for _, row := range c.Sel {
		pattern := c.Args[1].Text[row]
		if len(c.Args) > 2 {
			escape = c.Args[2].Text[row]
		}
		p, ok := known[source{string(pattern), string(escape)}]
		if !ok {
			s := source{string(pattern), string(escape)}
			var err error
			if p.match, err = compile(s.pattern, s.escape); err != nil {
				p.fault = vec.Faultf("pattern %s: %v", show(c.Args[1], row), err)
			}
			known[s] = p
		}
		if p.fault != nil {
			c.Out.Fail(row, p.fault)
		} else {
			c.Out.SetBool(row, p.match(c.Arena, c.Args[0].Text[row]))
		}
	}
}

func opRegexp(name, flags string) *Function {
	compile := func(pattern, _ string) (opMatcher, error) {
		re, err := opCompileRegexp(flags + pattern)
		return func(_ *vec.Arena, text []byte) bool { return re.Match(text) }, err
	}
	return opDefine(name, 2, 2, func(args []Arg) (Binding, error) { return opBindMatch(name, args, compile) })
}

func opCompileRegexp(pattern string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(pattern)
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		err = errors.New("not a valid regular expression (RE2): " + cause.Code.String())
	}
	return re, err
}

func opLike(name string, anyCase bool) *Function {
	compile := func(pattern, escape string) (opMatcher, error) {
		runs, err := opParseLike(pattern, escape, anyCase)
		if err != nil {
			return nil, err
		}
		match := opLikeMatcher(runs)
		if anyCase {
			return func(a *vec.Arena, text []byte) bool { return match(a, opAppendFolded(a.Tail(), text)) }, nil
		}
		return match, nil
	}
	return opDefine(name, 2, 3, func(args []Arg) (Binding, error) { return opBindMatch(name, args, compile) })
}

var (
	errLikeEscapeLength = errors.New("the ESCAPE of LIKE must be one character, or '' for none")
	errLikeEndsInEscape = errors.New("a LIKE pattern cannot end with its escape character: write it twice to match it")
)

// opAnyChar stands for _ in a run. UTF-8 never has this byte.
const opAnyChar = 0xFF

// opParseLike returns the runs before, between and after a pattern's % signs.
func opParseLike(pattern, escape string, anyCase bool) ([][]byte, error) {
	escaper, size := utf8.DecodeRuneInString(escape)
	if size < len(escape) {
		return nil, errLikeEscapeLength
	}
	var runs [][]byte
	var run []byte
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && size > 0 && r == escaper:
			escaped = true
		case !escaped && r == '%':
			if len(run) > 0 || len(runs) == 0 {
				runs, run = append(runs, run), nil
			}
		case !escaped && r == '_':
			run = append(run, opAnyChar)
		case anyCase:
			run, escaped = utf8.AppendRune(run, opFold(r)), false
		default:
			run, escaped = utf8.AppendRune(run, r), false
		}
	}
	if escaped {
		return nil, errLikeEndsInEscape
	}
	return append(runs, run), nil
}

// opFold returns one rune for all the cases of a letter.
func opFold(r rune) rune {
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}

func opAppendFolded(dst, text []byte) []byte {
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(text[i:])
			dst, i = utf8.AppendRune(dst, opFold(r)), i+size
		case 'a' <= c && c <= 'z':
			dst, i = append(dst, c-'a'+'A'), i+1
		default:
			dst, i = append(dst, c), i+1
		}
	}
	return dst
}

func opLikeMatcher(runs [][]byte) opMatcher {
	first, last := runs[0], runs[len(runs)-1]
	switch plain := bytes.IndexByte(bytes.Join(runs, nil), opAnyChar) < 0; {
	case plain && len(runs) == 1:
		return func(_ *vec.Arena, text []byte) bool { return bytes.Equal(text, first) }
	case plain && len(runs) == 2 && len(last) == 0:
		return func(_ *vec.Arena, text []byte) bool { return bytes.HasPrefix(text, first) }
	case plain && len(runs) == 2 && len(first) == 0:
		return func(_ *vec.Arena, text []byte) bool { return bytes.HasSuffix(text, last) }
	case plain && len(runs) == 3 && len(first) == 0 && len(last) == 0:
		return func(_ *vec.Arena, text []byte) bool { return bytes.Contains(text, runs[1]) }
	}
	// Taking the earliest place for each run leaves the most text for the rest,
	// so there is no backtracking.
	return func(_ *vec.Arena, text []byte) bool {
		text, ok := opCutRun(text, first)
		if len(runs) == 1 {
			return ok && len(text) == 0
		}
		for i := 1; ok && i < len(runs)-1; i++ {
			text, ok = opSkipPastRun(text, runs[i])
		}
		return ok && opEndsWithRun(text, last)
	}
}

// opCutRun returns what follows a run at the start of text.
func opCutRun(text, run []byte) ([]byte, bool) {
	for _, c := range run {
		size := 1
		if len(text) == 0 || c != opAnyChar && c != text[0] {
			return nil, false
		} else if c == opAnyChar {
			_, size = utf8.DecodeRune(text)
		}
		text = text[size:]
	}
	return text, true
}

// opSkipPastRun returns what follows the first match of a run that is not empty.
func opSkipPastRun(text, run []byte) ([]byte, bool) {
	lead, _, _ := bytes.Cut(run, []byte{opAnyChar})
	for len(text) > 0 {
		at := bytes.Index(text, lead)
		if at < 0 {
			break
		}
		if rest, ok := opCutRun(text[at:], run); ok {
			return rest, true
		}
		_, size := utf8.DecodeRune(text[at:])
		text = text[at+size:]
	}
	return nil, false
}

func opEndsWithRun(text, run []byte) bool {
	for i := len(run) - 1; i >= 0; i-- {
		size := 1
		if len(text) == 0 || run[i] != opAnyChar && run[i] != text[len(text)-1] {
			return false
		} else if run[i] == opAnyChar {
			_, size = utf8.DecodeLastRune(text)
		}
		text = text[:len(text)-size]
	}
	return true
}

package fn

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/diag"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// A binder fits a function to one call. It reports mistakes to the site, and its
// kernel is then not used.
type binder func(s *callSite) Kernel

// A callSite is one call of a library function in a script. It does not change
// once the call is bound.
type callSite struct {
	Binding
	function *Function
	args     []Arg
	names    []string // of the parameters, from the signature
	err      error    // the first mistake
}

func bindCall(f *Function, bind binder, args []Arg) (Binding, error) {
	names, ok := parameterNames(f.Signature, len(args))
	if !ok {
		plural := "s"
		if len(args) == 1 {
			plural = ""
		}
		return Binding{}, fmt.Errorf("%s cannot take %d argument%s: write %s", f.Name, len(args), plural, f.Signature)
	}
	s := &callSite{function: f, args: args, names: names}
	for _, arg := range args {
		s.Params = append(s.Params, arg.Type)
	}
	s.Kernel = bind(s)
	if s.err != nil {
		return Binding{}, s.err
	}
	return s.Binding, nil
}

// parameterNames finds the form of a signature that takes count arguments.
func parameterNames(signature string, count int) ([]string, bool) {
	words := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(" ,.[])", r) })
	}
	for form := range strings.SplitSeq(signature, " or ") {
		_, list, _ := strings.Cut(form, "(")
		required, _, _ := strings.Cut(list, "[")
		names := words(list)
		if count >= len(words(required)) && (count <= len(names) || strings.Contains(list, "...")) {
			return names, true
		}
	}
	return nil, false
}

// reject blames argument i.
func (s *callSite) reject(i int, hint, format string, args ...any) {
	if s.err == nil {
		s.err = &ArgError{Index: i, Message: s.function.Name + ": " + fmt.Sprintf(format, args...), Hint: hint}
	}
}

// rejectType says that argument i is not what is wanted. Without a hint, it
// shows the signature.
func (s *callSite) rejectType(i int, wanted, hint string) {
	if hint == "" {
		hint = "write " + s.function.Signature
	}
	s.reject(i, hint, "%q must be %s, not %s", s.names[min(i, len(s.names)-1)], wanted, s.args[i].Type)
}

// rejectValue blames the constant argument i.
func (s *callSite) rejectValue(i int, err error) {
	hint := ""
	if advice := (*advisedError)(nil); errors.As(err, &advice) {
		hint = advice.hint
	}
	s.reject(i, hint, "cannot use %s: %v", s.showConstant(i), err)
}

// showConstant quotes the script rather than the value, which may be a variable's.
func (s *callSite) showConstant(i int) string {
	const longest = 80
	arg := s.args[i]
	if arg.Shown == "" {
		return showValue(arg.Type, arg.Const, 0)
	}
	if end := charOffset([]byte(arg.Shown), longest); end < len(arg.Shown) {
		return diag.Printable(arg.Shown[:end]) + "…"
	}
	return diag.Printable(arg.Shown)
}

func showValue(t types.Type, v *vec.Vector, row int32) string {
	if v.State[row] != vec.Valid {
		return "NULL"
	}
	return convert.Show(t, v, row)
}

// need has argument i converted to t, if it may be passed as that.
func (s *callSite) need(i int, t types.Type) {
	arg := s.args[i]
	s.Params[i] = t
	if arg.Literal || arg.Type.Equal(t) || convert.Implicit(arg.Type, t) {
		return
	}
	hint := ""
	if _, ok := convert.Cast(arg.Type, t, convert.Options{Explicit: true}); ok {
		hint = fmt.Sprintf("convert it with CAST(… AS %s)", t)
	}
	s.rejectType(i, t.String(), hint)
}

func (s *callSite) kind(i int) types.Kind { return s.args[i].Type.Kind }

// constantText returns argument i if it is a STRING that is known already.
func (s *callSite) constantText(i int) (string, bool) {
	if !s.isKnown(i) || s.kind(i) != types.String {
		return "", false
	}
	return string(s.args[i].Const.Text[0]), true
}

// constantInteger returns argument i if it is an integer that is known already.
func (s *callSite) constantInteger(i int) (int64, bool) {
	if !s.isKnown(i) || !s.args[i].Type.IsInteger() {
		return 0, false
	}
	return s.args[i].Const.Ints[0], true
}

func (s *callSite) isKnown(i int) bool {
	return i < len(s.args) && s.args[i].Const != nil && s.args[i].Const.State[0] == vec.Valid
}

// commonType returns the type that all the arguments can be given. String
// literals take that of the others.
func (s *callSite) commonType() types.Type {
	var common types.Type
	for i, arg := range s.args {
		if arg.Literal {
			continue
		}
		next, ok := types.Common(common, arg.Type)
		if !ok {
			s.rejectType(i, "of a type that goes with "+common.String(), "convert one of them with CAST")
			return common
		}
		common = next
	}
	hasLiteral := slices.ContainsFunc(s.args, func(a Arg) bool { return a.Literal })
	if hasLiteral && (common.Kind == types.Null || common.Kind == types.JSON) {
		common = types.Of(types.String)
	}
	// JSON goes with everything, so it may have stood between two types that clash.
	for i, arg := range s.args {
		if _, ok := types.Common(common, arg.Type); !ok && !arg.Literal {
			s.rejectType(i, "of a type that goes with "+common.String(), "convert one of them with CAST")
		}
	}
	return common
}

// An advisedError is what is wrong with a value, and the way out.
type advisedError struct{ message, hint string }

func (e *advisedError) Error() string { return e.message }

// A parameter binds argument i of a call, which kernels then read as a T.
type parameter[T any] func(s *callSite, i int) argLoader[T]

// An argLoader gives the values of an argument for a batch. That of a row is
// values[row&mask], so that one value can stand for all. It may fail rows of Out.
type argLoader[T any] func(c Call) (values []T, mask int32)

func loadFixed[T any](value T) argLoader[T] {
	values := []T{value}
	return func(Call) ([]T, int32) { return values, 0 }
}

func typedArg[T any](t types.Type, values func(*vec.Vector) []T) parameter[T] {
	return func(s *callSite, i int) argLoader[T] {
		s.need(i, t)
		return func(c Call) ([]T, int32) { return values(c.Args[i]), -1 }
	}
}

func intsIn(v *vec.Vector) []int64       { return v.Ints }
func floatsIn(v *vec.Vector) []float64   { return v.Floats }
func decsIn(v *vec.Vector) []decimal.Dec { return v.Decs }
func textIn(v *vec.Vector) [][]byte      { return v.Text }

func textArg(s *callSite, i int) argLoader[[]byte] {
	return typedArg(types.Of(types.String), textIn)(s, i)
}

// bytesArg takes BYTES, or the UTF-8 of a STRING.
func bytesArg(s *callSite, i int) argLoader[[]byte] {
	if s.kind(i) == types.Bytes {
		return typedArg(types.Of(types.Bytes), textIn)(s, i)
	}
	return textArg(s, i)
}

func intArg(s *callSite, i int) argLoader[int64] {
	return typedArg(types.Of(types.BigInt), intsIn)(s, i)
}

func floatArg(s *callSite, i int) argLoader[float64] {
	if s.args[i].Type.IsNumeric() {
		s.Params[i] = types.Of(types.Double)
		return func(c Call) ([]float64, int32) { return c.Args[i].Floats, -1 }
	}
	return typedArg(types.Of(types.Double), floatsIn)(s, i)
}

// optionalArg is a parameter that a call may leave out.
func optionalArg[T any](p parameter[T], otherwise T) parameter[T] {
	return func(s *callSite, i int) argLoader[T] {
		if i >= len(s.args) {
			return loadFixed(otherwise)
		}
		return p(s, i)
	}
}

// keywordArg reads argument i, a word that must be written in the script. A NULL,
// as an unset variable is to check, gives the zero value: the kernel then sees no row.
func keywordArg[T any](s *callSite, i int, sample string, parse func(string) (T, error)) (value T) {
	text, ok := s.constantText(i)
	if !ok {
		if s.args[i].Const == nil || s.isKnown(i) {
			s.reject(i, "write it in single quotes, such as "+sample, "%q must be a constant string", s.names[i])
		}
		return value
	}
	value, err := parse(text)
	if err != nil {
		s.rejectValue(i, err)
	}
	return value
}

// parsedArg is text in a small language, such as a pattern or a zone. A constant
// is parsed once, and its mistakes are the script's.
func parsedArg[T any](parse func(string) (T, error)) parameter[T] {
	return func(s *callSite, i int) argLoader[T] {
		s.need(i, types.Of(types.String))
		if text, ok := s.constantText(i); ok {
			value, err := parse(text)
			if err != nil {
				s.rejectValue(i, err)
			}
			return loadFixed(value)
		}
		cache := &parseCache[T]{parse: parse, known: make(map[string]parseResult[T])}
		return func(c Call) ([]T, int32) {
			values := make([]T, len(c.Out.State))
			for _, row := range c.Sel {
				if c.Args[i].State[row] != vec.Valid {
					continue
				}
				parsed := cache.get(c.Args[i].Text[row])
				if values[row] = parsed.value; parsed.err != nil {
					s.fail(c, row, parsed.err)
				}
			}
			return values, -1
		}
	}
}

// A parseCache keeps what a column's few distinct patterns parse to. It starts
// afresh when it is full.
type parseCache[T any] struct {
	parse func(string) (T, error)
	mutex sync.RWMutex
	known map[string]parseResult[T]
}

type parseResult[T any] struct {
	value T
	err   error
}

const parseCacheEntries, parseCacheTextBytes = 1024, 4096

func (p *parseCache[T]) get(text []byte) parseResult[T] {
	p.mutex.RLock()
	result, ok := p.known[string(text)]
	p.mutex.RUnlock()
	if ok {
		return result
	}
	result.value, result.err = p.parse(string(text))
	if len(text) <= parseCacheTextBytes {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if len(p.known) == parseCacheEntries {
			clear(p.known)
		}
		p.known[string(text)] = result
	}
	return result
}

package fn

import (
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/decimal"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// maxResultBytes bounds one value, so that no row can ask for all the memory.
const maxResultBytes = 64 << 20

// A rowError is why a function has no result for a row.
type rowError string

func (e rowError) Error() string { return string(e) }

const (
	errGiveNull    rowError = "NULL" // not a failure: the result is NULL
	errTooLarge    rowError = "the result would be larger than 64 MiB"
	errOutOfRange  rowError = "the result is out of range"
	errZeroDivisor rowError = "division by zero"
)

// fail settles a row for which the function gave an error.
func (s *callSite) fail(c Call, row int32, err error) {
	if errors.Is(err, errGiveNull) {
		c.Out.State[row] = vec.Null
		return
	}
	shown := make([]string, len(s.args))
	for i, arg := range s.args {
		if arg.Const != nil {
			shown[i] = s.showConstant(i)
		} else {
			shown[i] = showValue(s.Params[i], c.Args[i], row)
		}
	}
	message := err.Error()
	if advice := (*advisedError)(nil); errors.As(err, &advice) && advice.hint != "" {
		message += "; " + advice.hint
	}
	c.Out.Fail(row, vec.Faultf("%s(%s): %s", s.function.Name, strings.Join(shown, ", "), message))
}

// A workspace is what a function has at hand for one row. The scratch slices
// keep their room from row to row, so results must be copied out of them.
type workspace struct {
	*vec.Arena
	args []*vec.Vector
	row  int32

	bytes    []byte
	runes    []rune
	numbers  []int32
	elements [][]byte
	members  []objectMember
	signer   keyedHash
}

func (w *workspace) isNull(arg int) bool { return w.args[arg].State[w.row] != vec.Valid }

// copyOut returns a lasting copy of what was built in w.bytes.
func (w *workspace) copyOut(built []byte) ([]byte, error) {
	w.bytes = built
	return w.Copy(built), nil
}

// An outcome is the type of a function's result, which kernels give as an R.
type outcome[R any] struct {
	t      types.Type
	values func(*vec.Vector) []R
}

func givesInts(k types.Kind) outcome[int64]  { return outcome[int64]{types.Of(k), intsIn} }
func givesText(t types.Type) outcome[[]byte] { return outcome[[]byte]{t, textIn} }
func givesBool() outcome[int64]              { return givesInts(types.Boolean) }
func givesBigInt() outcome[int64]            { return givesInts(types.BigInt) }
func givesString() outcome[[]byte]           { return givesText(types.Of(types.String)) }
func givesStrings() outcome[[]byte]          { return givesText(types.ArrayOf(types.Of(types.String))) }
func givesJSON() outcome[[]byte]             { return givesText(types.Of(types.JSON)) }
func givesDouble() outcome[float64]          { return outcome[float64]{types.Of(types.Double), floatsIn} }
func givesNumber() outcome[decimal.Dec]      { return outcome[decimal.Dec]{types.Of(types.Number), decsIn} }

func boolResult(b bool) (int64, error) {
	if b {
		return 1, nil
	}
	return 0, nil
}

// kernel wraps a loop over a batch. It lends the loop a workspace, and fails the
// rows whose results the type cannot hold, so that no function need check.
func (s *callSite) kernel(result types.Type, loop func(w *workspace, c Call)) Kernel {
	s.Result = result
	spare := &sync.Pool{New: func() any { return new(workspace) }}
	return func(c Call) {
		w := spare.Get().(*workspace)
		w.Arena, w.args = c.Arena, c.Args
		loop(w, c)
		w.Arena, w.args = nil, nil
		spare.Put(w)
		s.checkResults(c, result)
	}
}

func (s *callSite) checkResults(c Call, t types.Type) {
	switch {
	case t.Layout() == types.Text:
		for _, row := range c.Sel {
			if len(c.Out.Text[row]) > maxResultBytes && c.Out.State[row] == vec.Valid {
				s.fail(c, row, errTooLarge)
			}
		}
	case t.Kind == types.Double:
		for _, row := range c.Sel {
			switch x := c.Out.Floats[row]; {
			case c.Out.State[row] != vec.Valid:
			case math.IsNaN(x):
				s.fail(c, row, rowError("the result is not a real number"))
			case math.IsInf(x, 0):
				s.fail(c, row, rowError("the result is not finite"))
			}
		}
	case t.Kind == types.Int:
		s.checkBounds(c, math.MinInt32, math.MaxInt32, rowError("the result is out of range for INT"))
	case t.Kind == types.Date:
		s.checkBounds(c, convert.MinDate, convert.MaxDate, errNotInCalendar)
	case t.Kind == types.Timestamp:
		s.checkBounds(c, convert.MinTimestamp, convert.MaxTimestamp, errNotInCalendar)
	}
}

func (s *callSite) checkBounds(c Call, least, most int64, err error) {
	for _, row := range c.Sel {
		if x := c.Out.Ints[row]; (x < least || x > most) && c.Out.State[row] == vec.Valid {
			s.fail(c, row, err)
		}
	}
}

// rows0 binds a function that takes no argument, or reads them from its workspace.
func rows0[R any](r outcome[R], f func(*workspace) (R, error)) binder {
	return func(s *callSite) Kernel {
		return s.kernel(r.t, func(w *workspace, c Call) {
			out := r.values(c.Out)
			for _, row := range c.Sel {
				var err error
				w.row = row
				if out[row], err = f(w); err != nil {
					s.fail(c, row, err)
				}
			}
		})
	}
}

// rows1 binds a function of one argument; rows2 to rows4 are for more.
func rows1[A, R any](a parameter[A], r outcome[R], f func(*workspace, A) (R, error)) binder {
	return func(s *callSite) Kernel {
		loadA := a(s, 0)
		return s.kernel(r.t, func(w *workspace, c Call) {
			as, am := loadA(c)
			out := r.values(c.Out)
			for _, row := range c.Sel {
				if c.Out.State[row] != vec.Valid {
					continue
				}
				var err error
				w.row = row
				if out[row], err = f(w, as[row&am]); err != nil {
					s.fail(c, row, err)
				}
			}
		})
	}
}

func rows2[A, B, R any](a parameter[A], b parameter[B], r outcome[R], f func(*workspace, A, B) (R, error)) binder {
	return func(s *callSite) Kernel {
		loadA, loadB := a(s, 0), b(s, 1)
		return s.kernel(r.t, func(w *workspace, c Call) {
			as, am := loadA(c)
			bs, bm := loadB(c)
			out := r.values(c.Out)
			for _, row := range c.Sel {
				if c.Out.State[row] != vec.Valid {
					continue
				}
				var err error
				w.row = row
				if out[row], err = f(w, as[row&am], bs[row&bm]); err != nil {
					s.fail(c, row, err)
				}
			}
		})
	}
}

func rows3[A, B, C, R any](a parameter[A], b parameter[B], third parameter[C], r outcome[R],
	f func(*workspace, A, B, C) (R, error)) binder {
	return func(s *callSite) Kernel {
		loadA, loadB, loadC := a(s, 0), b(s, 1), third(s, 2)
		return s.kernel(r.t, func(w *workspace, c Call) {
			as, am := loadA(c)
			bs, bm := loadB(c)
			cs, cm := loadC(c)
			out := r.values(c.Out)
			for _, row := range c.Sel {
				if c.Out.State[row] != vec.Valid {
					continue
				}
				var err error
				w.row = row
				if out[row], err = f(w, as[row&am], bs[row&bm], cs[row&cm]); err != nil {
					s.fail(c, row, err)
				}
			}
		})
	}
}

func rows4[A, B, C, D, R any](a parameter[A], b parameter[B], third parameter[C], d parameter[D], r outcome[R],
	f func(*workspace, A, B, C, D) (R, error)) binder {
	return func(s *callSite) Kernel {
		loadA, loadB, loadC, loadD := a(s, 0), b(s, 1), third(s, 2), d(s, 3)
		return s.kernel(r.t, func(w *workspace, c Call) {
			as, am := loadA(c)
			bs, bm := loadB(c)
			cs, cm := loadC(c)
			ds, dm := loadD(c)
			out := r.values(c.Out)
			for _, row := range c.Sel {
				if c.Out.State[row] != vec.Valid {
					continue
				}
				var err error
				w.row = row
				if out[row], err = f(w, as[row&am], bs[row&bm], cs[row&cm], ds[row&dm]); err != nil {
					s.fail(c, row, err)
				}
			}
		})
	}
}

// seeingNulls binds a function that is called for NULL arguments too. It must
// ask w.isNull before it uses one.
func seeingNulls(bind binder) binder {
	return func(s *callSite) Kernel {
		s.SeesNulls = true
		return bind(s)
	}
}

// convertedTo binds a function whose result is then converted to t.
func convertedTo(t types.Type, bind binder) binder {
	return func(s *callSite) Kernel {
		kernel := bind(s)
		computed := s.Result
		if s.err != nil || computed.Equal(t) {
			return kernel
		}
		s.Result = t
		cast := s.caster(computed, t)
		return func(c Call) {
			inner := c
			inner.Out = c.Arena.Vector(computed.Layout(), len(c.Out.State))
			kernel(inner)
			result := cast(c.Arena, inner.Out, c.Sel)
			for _, row := range c.Sel {
				if result.State[row] == vec.Failed && inner.Out.State[row] == vec.Valid {
					s.fail(c, row, rowError("the result is out of range for "+t.String()))
				} else {
					c.Out.CopyRow(row, result, row)
				}
			}
		}
	}
}

// caster returns a conversion that a kernel makes for itself.
func (s *callSite) caster(from, to types.Type) convert.Caster {
	if to.Kind == types.Null {
		return func(a *vec.Arena, in *vec.Vector, _ []int32) *vec.Vector { return a.Nulls(to.Layout(), len(in.State)) }
	}
	cast, ok := convert.Cast(from, to, convert.Options{})
	if !ok {
		s.reject(0, "", "cannot read %s as %s", from, to)
	}
	return cast
}

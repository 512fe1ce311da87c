package fn_test

import (
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"

	"github.com/streamsql/streamsql/internal/eval/evaltest"
	"github.com/streamsql/streamsql/internal/fn"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
)

// opRandomNumbers favours runs of 0, 4, 5 and 9, where rounding goes wrong.
func opRandomNumbers(r *rand.Rand, t types.Type, n int) []string {
	values := make([]string, n)
	for i := range values {
		alphabet := []string{"0123456789", "9", "09", "0005", "4999"}[r.IntN(5)]
		digits := make([]byte, max(1, t.Precision-r.IntN(2)*r.IntN(t.Precision)))
		for j := range digits {
			digits[j] = alphabet[r.IntN(len(alphabet))]
		}
		d, _, _ := apd.NewFromString(string(digits))
		d.Exponent, d.Negative = int32(-t.Scale), r.IntN(2) == 0 && !d.IsZero()
		values[i] = d.Text('f')
	}
	return values
}

func TestOperatorsDecimalsAgreeWithApd(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	wide := apd.BaseContext.WithPrecision(200)
	wide.Rounding = apd.RoundHalfUp
	reference := map[string]func(d, x, y *apd.Decimal) (apd.Condition, error){
		"+": wide.Add, "-": wide.Sub, "*": wide.Mul, "/": wide.Quo, "%": wide.Rem,
	}
	randomType := func() types.Type {
		precision := []int{1 + r.IntN(8), 1 + r.IntN(38), 38}[r.IntN(3)]
		return types.DecimalOf(precision, r.IntN(precision+1))
	}
	for range 300 {
		rows, left, right := evaltest.New(t), randomType(), randomType()
		xs, ys := opRandomNumbers(r, left, 20), opRandomNumbers(r, right, 20)
		x, y := rows.Column(left, xs...), rows.Column(right, ys...)
		for symbol, compute := range reference {
			call := rows.Call(symbol, x, y)
			for i, got := range rows.Eval(call) {
				a, _, _ := apd.NewFromString(xs[i])
				b, _, _ := apd.NewFromString(ys[i])
				var exact apd.Decimal
				_, err := compute(&exact, a, b)
				if err == nil {
					_, err = wide.Quantize(&exact, &exact, int32(-call.Result.Scale))
				}
				exact.Negative = exact.Negative && !exact.IsZero()
				fails := err != nil || exact.NumDigits() > int64(call.Result.Precision)
				if want := exact.Text('f'); fails != (got[0] == '!') || !fails && got != want {
					t.Fatalf("%s %s %s %s %s as %s: got %s, want %s", left, xs[i], symbol, right, ys[i], call.Result, got, want)
				}
			}
		}
	}
}

func TestOperatorsIntegersAgreeWithBigInt(t *testing.T) {
	r, rows := rand.New(rand.NewPCG(3, 4)), evaltest.New(t)
	var xs, ys []string
	for range 500 {
		xs = append(xs, strconv.FormatInt(int64(r.Uint64())>>(r.IntN(2)*r.IntN(64)), 10))
		ys = append(ys, strconv.FormatInt(int64(r.Uint64())>>(r.IntN(2)*r.IntN(64)), 10))
	}
	x, y := rows.Column(types.Of(types.BigInt), xs...), rows.Column(types.Of(types.BigInt), ys...)
	for symbol, compute := range map[string]func(z, x, y *big.Int) *big.Int{"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul} {
		for i, got := range rows.Eval(rows.Call(symbol, x, y)) {
			a, _ := new(big.Int).SetString(xs[i], 10)
			b, _ := new(big.Int).SetString(ys[i], 10)
			if want := compute(a, a, b); want.IsInt64() == (got[0] == '!') || want.IsInt64() && got != want.String() {
				t.Fatalf("%s %s %s: got %s, want %s", xs[i], symbol, ys[i], got, want)
			}
		}
	}
}

func TestOperatorsLikeAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	pieces := [][2]string{{"a", "a"}, {"a", "a"}, {"É", "É"}, {"k", "k"}, {"%", ".*"}, {"%", ".*"}, {"_", "."}, {`\%`, "%"}, {`\\`, `\\`}}
	letters := []string{"a", "a", "A", "é", "É", "k", "\u212a", "%", `\`, "\n"}
	texts, quoted := make([]string, 60), make([]string, 60)
	for i := range texts {
		for range r.IntN(7) {
			texts[i] += letters[r.IntN(len(letters))]
		}
		quoted[i] = strconv.Quote(texts[i])
	}
	rows := evaltest.New(t)
	column := rows.Column(types.Of(types.String), quoted...)
	for range 1000 {
		var pattern, translated string
		for range r.IntN(7) {
			piece := pieces[r.IntN(len(pieces))]
			pattern, translated = pattern+piece[0], translated+piece[1]
		}
		for name, flags := range map[string]string{fn.Like: "(?s)", fn.ILike: "(?is)"} {
			re := regexp.MustCompile(flags + "^" + translated + "$")
			for i, got := range rows.Eval(rows.Call(name, column, plan.StringOf(pattern))) {
				if got != strconv.FormatBool(re.MatchString(texts[i])) {
					t.Fatalf("%q %s %q is %s", texts[i], name, pattern, got)
				}
			}
		}
	}
}

func TestOperatorsLikeDoesNotBacktrack(t *testing.T) {
	rows := evaltest.New(t)
	text := rows.Column(types.Of(types.String), `"`+strings.Repeat("a", 10_000)+`"`)
	rows.Check(rows.Call(fn.Like, text, plan.StringOf(strings.Repeat("%a_", 100)+"%b%")), "false")
}

// Whatever Bind accepts must convert its operands, and run.
func TestOperatorsBindOnlyWhatTheyCanRun(t *testing.T) {
	operands := []string{
		"NULL", "'1'", "BOOLEAN true", "INT 2", "const BIGINT 3", "DOUBLE 1.5", "DECIMAL(4,2) 1.25", "DECIMAL(38,2) 2", "NUMERIC 1",
		`STRING "a"`, `BYTES "YQ=="`, `DATE "2026-01-01"`, `TIME "10:00:00"`, `TIMESTAMP "2026-01-01T00:00:00Z"`, `INTERVAL "1 day"`,
		`MONTHS "1 month"`, "ARRAY<INT> [1]", `MAP {"a":1}`, `STRUCT {"os":"a"}`, "JSON 1",
	}
	for _, name := range []string{"=", "<", "IS DISTINCT FROM", "+", "-", "*", "/", "%", "||", "~", fn.Like, fn.List, fn.Index, fn.Member} {
		for _, left := range operands {
			for _, right := range operands {
				rows := evaltest.New(t)
				call, err := evaltest.Bind(name, opOperand(t, rows, left), opOperand(t, rows, right))
				if err != nil {
					continue
				}
				if got := rows.Eval(call)[0]; strings.HasPrefix(got, "!cannot convert") {
					t.Errorf("%s %s %s: %s", left, name, right, got)
				}
			}
		}
	}
}

func BenchmarkOperators(b *testing.B) {
	for _, c := range []struct{ name, kind, value, right string }{
		{">", "DECIMAL(12,2)", "150.25", "const INT 100"},
		{">", "JSON", "150.25", "const INT 100"},
		{"=", "STRING", `"REGISTER"`, "'REGISTER'"},
		{"+", "BIGINT", "7", "const INT 1"},
		{"*", "DECIMAL(12,2)", "150.25", "const INT 3"},
		{"||", "STRING", `"de"`, "':'"},
		{fn.Like, "STRING", `"Mozilla/5.0 (X11; Linux x86_64)"`, "'%Linux%'"},
		{fn.Index, "STRUCT", `{"os":"android","version":14}`, "'os'"},
	} {
		b.Run(c.kind+c.name, func(b *testing.B) {
			rows := evaltest.New(b)
			x := rows.Column(opType(b, c.kind), slices.Repeat([]string{c.value}, 1000)...)
			rows.Benchmark(b, rows.Call(c.name, x, opOperand(b, rows, c.right)))
		})
	}
}

package decimal_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/streamsql/streamsql/internal/decimal"
)

func parse(t testing.TB, text string) decimal.Dec {
	t.Helper()
	d, ok := decimal.Parse([]byte(text))
	if !ok {
		t.Fatalf("cannot parse %q", text)
	}
	return d
}

const nines = "99999999999999999999999999999999999999"

func show(d decimal.Dec, ok bool) string {
	if !ok {
		return "none"
	}
	return d.String()
}

func TestParseAndAppend(t *testing.T) {
	for text, want := range map[string]string{
		"10.50": "10.50", "-0.001": "-0.001", "+007": "7", ".5": "0.5", "5.": "5", "-0.0": "0.0", "4.2E1": "42", "1e3": "1000",
		"1.5e400": "1.5e400", "1e-400": "1e-400", "0e99999999999": "0", nines: nines, "0." + nines + "5": "1." + strings.Repeat("0", 37),
		"1e99999999999": "none", "": "none", ".": "none", "1e": "none", "e1": "none", "1 ": "none", "--1": "none", "NaN": "none", "1_0": "none",
	} {
		if got := show(decimal.Parse([]byte(text))); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestScalesAndLimits(t *testing.T) {
	operators := map[string]func(a, b decimal.Dec) (decimal.Dec, bool){
		"+": decimal.Add, "-": decimal.Sub, "*": decimal.Mul, "/": decimal.Quo, "div": decimal.QuoInt,
		"%": func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.Rem(a, b), true },
	}
	for sum, want := range map[string]string{
		"1.50 + 1": "2.50", "1.5 * 2.0": "3.00", "200 / 2": "100", "1.00 / 8": "0.125", "0 / 7": "0", "-7.5 div 2": "-3", "-7.5 % 2": "-1.5",
		"2 / 3": "0.66666666666666666666666666666666666667", "1e900 % 7": "1", "1e50 + 0": "1e50", "1e50 + 1": "none",
		nines + " + 1": "none", nines + " + 0.4": nines, nines + " + 0.5": "none", nines + " * 10": "none", "1e99999 * 1e99999": "none",
		"1 - 1e-900": "1." + strings.Repeat("0", 37),
	} {
		words := strings.Fields(sum)
		if got := show(operators[words[1]](parse(t, words[0]), parse(t, words[2]))); got != want {
			t.Errorf("%s = %s, want %s", sum, got, want)
		}
	}
}

func TestFloats(t *testing.T) {
	for f, want := range map[float64]string{0.1: "0.1", 1500: "1500", -1e300: "-1e300", math.Inf(1): "none", math.NaN(): "none"} {
		if got := show(decimal.FromFloat(f)); got != want {
			t.Errorf("FromFloat(%v) = %s, want %s", f, got, want)
		}
	}
}

// randomText favours the digits and lengths at which carries and halves occur.
func randomText(r *rand.Rand) string {
	alphabet := []string{"0123456789", "0123456789", "09", "9", "05", "0000000001", "49"}[r.IntN(7)]
	digits := make([]byte, []int{1 + r.IntN(4), 1 + r.IntN(38), 18 + r.IntN(3), 38}[r.IntN(4)])
	for i := range digits {
		digits[i] = alphabet[r.IntN(len(alphabet))]
	}
	scale := []int{0, 2, r.IntN(39), r.IntN(160) - 50}[r.IntN(4)]
	return fmt.Sprintf("%s%se%d", "-"[:r.IntN(2)], digits, -scale)
}

func reference(t *testing.T, text string) *apd.Decimal {
	d, _, err := apd.NewFromString(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

type operation func(c *apd.Context, result, a, b *apd.Decimal) (apd.Condition, error)

func compute(t *testing.T, precision uint32, rounding apd.Rounder, op operation, a, b *apd.Decimal) *apd.Decimal {
	c, result := apd.BaseContext.WithPrecision(precision), new(apd.Decimal)
	c.Rounding = rounding
	if _, err := op(c, result, a, b); err != nil {
		t.Fatal(a, b, err)
	}
	return result
}

// quantize returns nil if the result has too many digits.
func quantize(x *apd.Decimal, scale int, mode decimal.Rounding) *apd.Decimal {
	n, shift := new(big.Int).Set(x.Coeff.MathBigInt()), int64(x.Exponent)+int64(scale)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(shift, -shift)), nil)
	if shift >= 0 {
		n.Mul(n, unit)
	} else if _, rest := n.QuoRem(n, unit, new(big.Int)); rest.Sign() != 0 {
		half := rest.Lsh(rest, 1).Cmp(unit) >= 0
		if (mode == decimal.HalfAway && half) || (mode == decimal.Floor && x.Negative) || (mode == decimal.Ceil && !x.Negative) {
			n.Add(n, big.NewInt(1))
		}
	}
	result := apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(n), int32(-scale))
	if result.Negative = x.Negative; result.NumDigits() > decimal.MaxDigits {
		return nil
	}
	return result
}

func TestAgainstReference(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 15_000 {
		checkPair(t, randomText(r), randomText(r), r.IntN(45)-3, decimal.Rounding(r.IntN(4)))
	}
}

func checkPair(t *testing.T, left, right string, scale int, mode decimal.Rounding) {
	a, b, x, y := parse(t, left), parse(t, right), reference(t, left), reference(t, right)
	expect := func(name string, want *apd.Decimal) func(decimal.Dec, bool) {
		return func(got decimal.Dec, ok bool) {
			if ok != (want != nil) || (ok && (reference(t, got.String()).Cmp(want) != 0 || got.Digits() > decimal.MaxDigits)) {
				t.Fatalf("%s of %s and %s (scale %d, mode %d) = %s, want %v", name, left, right, scale, mode, show(got, ok), want)
			}
		}
	}
	exact := func(op operation) *apd.Decimal { return compute(t, 400, apd.RoundDown, op, x, y) }
	rounded := func(name string, op operation, got decimal.Dec, ok bool) {
		if want := compute(t, 38, apd.RoundHalfUp, op, x, y); ok || want.NumDigits()+int64(want.Exponent) <= 38 {
			expect(name, want)(got, ok)
		}
	}
	sum, ok := decimal.Add(a, b)
	rounded("Add", (*apd.Context).Add, sum, ok)
	product, ok := decimal.Mul(a, b)
	rounded("Mul", (*apd.Context).Mul, product, ok)
	expect("MulScale", quantize(exact((*apd.Context).Mul), scale, decimal.HalfAway))(decimal.MulScale(a, b, scale))
	expect("Rescale", quantize(x, scale, mode))(a.Rescale(scale, mode))
	expect("Normalize", x)(a.Normalize(), true)
	if longer, ok := a.Rescale(int(a.Scale)+scale/2+1, mode); ok && longer.Normalize() != a.Normalize() {
		t.Fatalf("%s and %s normalize differently", a, longer)
	}
	if want, _ := strconv.ParseFloat(left, 64); a.Float() != want || decimal.Compare(a, b) != x.Cmp(y) || int64(a.Digits()) != x.NumDigits() {
		t.Fatalf("%s and %s: Float %v, Compare %d, Digits %d", left, right, a.Float(), decimal.Compare(a, b), a.Digits())
	}
	if b.Sign() != 0 {
		quotient := exact((*apd.Context).Quo)
		expect("Div", quantize(quotient, scale, decimal.HalfAway))(decimal.Div(a, b, scale))
		expect("QuoInt", quantize(quotient, 0, decimal.TowardZero))(decimal.QuoInt(a, b))
		expect("Quo", compute(t, 38, apd.RoundHalfUp, (*apd.Context).Quo, x, y))(decimal.Quo(a, b))
		expect("Rem", exact((*apd.Context).Rem))(decimal.Rem(a, b), true)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-12.50", "+.5e-3", "0.4" + nines + "9", nines + "5", "1e", "00.00"} {
		f.Add(seed, uint8(2))
	}
	spelling := regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)(?:[eE][+-]?(\d+))?$`)
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		numeral, ok := decimal.Split([]byte(text))
		parts := spelling.FindStringSubmatch(text)
		if ok != (parts != nil) {
			t.Fatalf("Split(%q) says %v", text, ok)
		}
		d, ok := decimal.Parse([]byte(text))
		if parts == nil || len(parts[2]) > 3 || len(text) > 1000 {
			return
		}
		x := reference(t, text)
		want := compute(t, 38, apd.RoundHalfUp, (*apd.Context).Mul, x, apd.New(1, 0))
		if !ok || reference(t, d.String()).Cmp(want) != 0 || !jsontext.Value(d.String()).IsValid() {
			t.Fatalf("Parse(%q) = %s, want %s", text, show(d, ok), want)
		}
		scale, mode := int(choice/4), decimal.Rounding(choice%4)
		d, exact, ok := numeral.Round(scale, mode)
		if want = quantize(x, scale, mode); ok != (want != nil) || (ok && (reference(t, d.String()).Cmp(want) != 0 || exact != (x.Cmp(want) == 0))) {
			t.Fatalf("%q to scale %d, mode %d = %s (exact %v), want %v", text, scale, mode, show(d, ok), exact, want)
		}
	})
}

func BenchmarkArithmetic(b *testing.B) {
	x, y := parse(b, "348.92"), parse(b, "1.075")
	for name, op := range map[string]func(a, b decimal.Dec) (decimal.Dec, bool){
		"Add": decimal.Add, "Mul": decimal.Mul, "Quo": decimal.Quo,
		"Div":     func(a, b decimal.Dec) (decimal.Dec, bool) { return decimal.Div(a, b, 6) },
		"Rescale": func(a, _ decimal.Dec) (decimal.Dec, bool) { return a.Rescale(1, decimal.HalfAway) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				op(x, y)
			}
		})
	}
}

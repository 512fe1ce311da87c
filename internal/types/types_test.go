package types

import "testing"

func TestCommon(t *testing.T) {
	field := func(name string, k Kind) Type { return StructOf(Field{Name: name, Type: Of(k)}) }
	for _, c := range []struct {
		a, b Type
		want string
	}{
		{Of(Null), ArrayOf(Of(Date)), "ARRAY<DATE>"},
		{Of(Int), Of(BigInt), "BIGINT"},
		{Of(BigInt), Of(Double), "DOUBLE"},
		{Of(Number), Of(Double), "DOUBLE"},
		{Of(Int), DecimalOf(4, 2), "DECIMAL(12,2)"},
		{DecimalOf(10, 1), DecimalOf(5, 4), "DECIMAL(13,4)"},
		{DecimalOf(38, 0), DecimalOf(5, 4), "NUMERIC"},
		{Of(JSON), Of(Int), "NUMERIC"},
		{Of(JSON), Of(Double), "DOUBLE"},
		{Of(JSON), Of(String), "STRING"},
		{Of(JSON), ArrayOf(Of(Int)), "JSON"},
		{Of(Date), Of(Timestamp), "TIMESTAMP"},
		{MapOf(Of(Int)), MapOf(Of(Double)), "MAP<STRING,DOUBLE>"},
		{field("a", Int), field("a", BigInt), "STRUCT<a BIGINT>"},
		{field("a", Int), field("b", Int), ""},
		{field("a", Int), StructOf(), ""},
		{ArrayOf(Of(Int)), ArrayOf(Of(String)), ""},
		{ArrayOf(Of(Int)), MapOf(Of(Int)), ""},
		{Of(String), Of(Int), ""},
		{Of(Interval), Of(Months), ""},
	} {
		for _, pair := range [][2]Type{{c.a, c.b}, {c.b, c.a}} {
			if got, ok := Common(pair[0], pair[1]); ok != (c.want != "") || (ok && got.String() != c.want) {
				t.Errorf("Common(%s, %s) = %s, %v; want %q", pair[0], pair[1], got, ok, c.want)
			}
		}
	}
}

func TestLayoutAndEqual(t *testing.T) {
	cases := []struct {
		t    Type
		want Layout
	}{
		{Of(Boolean), Ints}, {Of(Timestamp), Ints}, {DecimalOf(18, 2), Ints}, {DecimalOf(18, 3), Ints}, {DecimalOf(19, 2), Decs},
		{Of(Number), Decs}, {Of(Double), Floats}, {Of(JSON), Text}, {ArrayOf(Of(Int)), Text}, {ArrayOf(Of(BigInt)), Text},
		{StructOf(Field{"a", Of(Int)}), Text}, {StructOf(Field{"A", Of(Int)}), Text},
	}
	for i, c := range cases {
		if got := c.t.Layout(); got != c.want {
			t.Errorf("%s has layout %d, want %d", c.t, got, c.want)
		}
		for j, other := range cases {
			if c.t.Equal(other.t) != (i == j) {
				t.Errorf("Equal is wrong about %s and %s", c.t, other.t)
			}
		}
	}
}

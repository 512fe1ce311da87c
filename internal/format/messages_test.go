package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/convert"
	"github.com/streamsql/streamsql/internal/format"
	"github.com/streamsql/streamsql/internal/format/header"
	"github.com/streamsql/streamsql/internal/pipe"
	"github.com/streamsql/streamsql/internal/plan"
	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

// decodeMessages returns each row's fields as text, and then each malformed record's place.
func decodeMessages(f plan.Format, fields []plan.Field, messages ...pipe.Message) (got []string) {
	place := plan.Place{Kind: plan.Topic, Name: plan.Text{Value: "t", Shown: "${T}"}, Format: f, MaxRecordSize: 200}
	d := format.NewSource(&plan.Source{Place: place, Declared: []string{"value"}}, nil, format.Limits{}).NewDecoder(fields)
	a := &vec.Arena{}
	loaded := d.Load(&pipe.Chunk{Partition: 9, Messages: messages}, a)
	sel := a.All(len(loaded.Origin))
	for _, row := range sel {
		for i, field := range fields {
			text := "NULL"
			if v := d.Column(i, sel); v.State[row] == vec.Valid {
				text = string(convert.TextWriter(field.Type)(nil, v, row))
			}
			got = append(got, text)
		}
	}
	for _, bad := range loaded.Malformed {
		got = append(got, d.Record(bad.Record).Place())
	}
	return got
}

func TestAMessageIsOneRecord(t *testing.T) {
	fields := []plan.Field{{Kind: plan.Declared, Name: plan.Name{Text: "value"}, Type: types.Of(types.String), Key: plan.SoleKey}, {Kind: plan.Tombstone, Type: types.Of(types.Boolean)}}
	for f, value := range map[plan.Format]string{
		plan.JSON: "{\n  \"value\": \"a\\nb\"\n}\n", plan.CSV: "\"a\nb\"\r\n", plan.TSV: "\"a\nb\"", plan.Raw: "a\nb",
		plan.ConnectJSON: `{"schema":{"type":"struct","fields":[{"field":"value","type":"string"}]},"payload":{"value":"a\nb"}}`,
	} {
		got := decodeMessages(f, fields, pipe.Message{Value: []byte(value)}, pipe.Message{Key: []byte("k")},
			pipe.Message{Topic: "t", Partition: 1, Offset: 2, Value: make([]byte, 201)})
		if want := []string{"a\nb", "false", "k", "true", "topic ${T}, partition 1, offset 2"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", f, got, want)
		}
	}
	if got := decodeMessages(plan.JSON, nil, pipe.Message{Value: []byte("{}\n{}")}, pipe.Message{Value: []byte{}}); len(got) != 2 {
		t.Errorf("two values and none are malformed, but got %q", got)
	}
}

func TestAMessageHasMetadata(t *testing.T) {
	var fields []plan.Field
	for _, kind := range []plan.FieldKind{plan.MetaKey, plan.MetaHeaders, plan.MetaTopic, plan.MetaFile, plan.MetaRaw} {
		fields = append(fields, plan.Field{Kind: kind, Type: types.Of(types.String)})
	}
	for _, kind := range []plan.FieldKind{plan.MetaPartition, plan.MetaOffset, plan.MetaTimestamp} {
		fields = append(fields, plan.Field{Kind: kind, Type: types.Of(types.BigInt)})
	}
	got := decodeMessages(plan.JSON, fields, pipe.Message{
		Topic: "t", Partition: 1, Offset: 2, Timestamp: 3, Key: []byte(`{"id": 1}`), Value: []byte("{ }"),
		Headers: []pipe.Header{{Name: "a", Value: []byte("1")}, {Name: "b"}, {Name: "a", Value: []byte("\xff")}},
	}, pipe.Message{Topic: "u", Timestamp: 1 << 62, Value: []byte("{}")})
	want := []string{
		`{"id":1}`, "{\"a\":\"\uFFFD\",\"b\":null}", "t", "NULL", "{ }", "1", "2", "3000",
		"NULL", "NULL", "u", "NULL", "{}", "0", "0", "NULL",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLastOfManyHeadersWins(t *testing.T) {
	var packed []byte
	var members []string
	for i := range 100 {
		packed = header.Append(packed, fmt.Sprint(i%50), fmt.Append(nil, i))
		members = append(members, fmt.Sprintf(`"%d":"%d"`, i%50, i))
	}
	if got, want := string(new(header.Converter).AppendObject(nil, packed)), "{"+strings.Join(members[50:], ",")+"}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

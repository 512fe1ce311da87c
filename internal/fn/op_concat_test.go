package fn

import (
	"strings"
	"testing"

	"github.com/streamsql/streamsql/internal/types"
	"github.com/streamsql/streamsql/internal/vec"
)

func TestOperatorsCannotDoubleAValueForEver(t *testing.T) {
	half := vec.New(types.Text, 1)
	half.Text[0] = []byte(`["` + strings.Repeat("x", maxResultBytes/2) + `"]`)
	list := types.ArrayOf(types.Of(types.String))
	for _, test := range []struct {
		bind    func([]Arg) (Binding, error)
		operand types.Type
	}{{opBindConcat, types.Of(types.String)}, {opBindConcat, list}, {opBindList, list}} {
		binding, err := test.bind([]Arg{{Type: test.operand}, {Type: test.operand}})
		if err != nil {
			t.Fatal(err)
		}
		out := vec.New(types.Text, 1)
		binding.Kernel(Call{Args: []*vec.Vector{half, half}, Sel: []int32{0}, Out: out, Arena: new(vec.Arena)})
		if out.State[0] != vec.Failed || !strings.Contains(out.Fault(0).Message, "larger than 64 MiB") {
			t.Errorf("a %s of %d bytes did not fail", binding.Result, len(out.Text[0]))
		}
	}
}

package stack_test

import (
	"testing"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

func TestAnOutputThatIsAskedForByNameIsNeverAltered(t *testing.T) {
	masker := text.NewMasker("hunter2")
	for name, c := range map[string]struct {
		output                     stack.Output
		listed, byViewer, revealed string
	}{
		"open":          {output: stack.Output{Value: []byte(`"a"`)}, listed: `"a"`, byViewer: `"a"`, revealed: `"a"`},
		"sensitive":     {output: stack.Output{Value: []byte(`"a"`), Sensitive: true}, listed: "", byViewer: "", revealed: `"a"`},
		"with a secret": {output: stack.Output{Value: []byte(`["is hunter2"]`)}, listed: `["is ***"]`, byViewer: "", revealed: `["is hunter2"]`},
		"with a login":  {output: stack.Output{Value: []byte(`"pg://u:p@db"`)}, listed: `"pg://u:***@db"`, byViewer: "", revealed: `"pg://u:p@db"`},
	} {
		for form, want := range map[stack.OutputForm]string{stack.Listed: c.listed, stack.WholeOrHidden: c.byViewer, stack.Revealed: c.revealed} {
			got := c.output.In(form, masker)
			if string(got.Value) != want || got.Sensitive != (name != "open") {
				t.Errorf("%s in form %d is %s, sensitive %v; want %s", name, form, got.Value, got.Sensitive, want)
			}
		}
	}
}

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
		"open":          {stack.Output{Value: []byte(`"a"`)}, `"a"`, `"a"`, `"a"`},
		"sensitive":     {stack.Output{Value: []byte(`"a"`), Sensitive: true}, "", "", `"a"`},
		"with a secret": {stack.Output{Value: []byte(`["is hunter2"]`)}, `["is ***"]`, "", `["is hunter2"]`},
		"with a login":  {stack.Output{Value: []byte(`"pg://u:p@db"`)}, `"pg://u:***@db"`, "", `"pg://u:p@db"`},
	} {
		for form, want := range map[stack.OutputForm]string{stack.Listed: c.listed, stack.WholeOrHidden: c.byViewer, stack.Revealed: c.revealed} {
			got := c.output.In(form, masker)
			if string(got.Value) != want || got.Sensitive != (name != "open") {
				t.Errorf("%s in form %d is %s, sensitive %v; want %s", name, form, got.Value, got.Sensitive, want)
			}
		}
	}
}

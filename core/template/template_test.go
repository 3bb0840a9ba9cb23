package template_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/template"
)

func TestARefReadsBackAsItWasTyped(t *testing.T) {
	refsByTyped := map[string]template.Ref{
		"net":   {Name: "net"},
		"net@1": {Name: "net", Version: 1},
	}
	for typed, want := range refsByTyped {
		got, err := template.ParseRef(typed)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, typed, got.String())
	}
}

func TestARefNeedsAValidNameAndAVersionFromOne(t *testing.T) {
	for _, typed := range []string{"net@", "net@0", "net@-1", "net@new", "net@2147483648"} {
		_, err := template.ParseRef(typed)
		assert.ErrorContains(t, err, "is not NAME or NAME@VERSION", typed)
	}
	_, err := template.ParseRef("@1")
	assert.ErrorContains(t, err, "not a valid template name")
}

func TestASourceMustBeOneThatAnExecutorCouldUse(t *testing.T) {
	tooLarge := make([]byte, 64<<20+1)
	assert.NoError(t, template.Source{Archive: tooLarge[1:], Workdir: "envs/prod"}.Validate())

	assert.ErrorContains(t, template.Source{Workdir: "."}.Validate(), "from 1 byte to 64 MiB")
	assert.ErrorContains(t, template.Source{Archive: tooLarge, Workdir: "."}.Validate(), "from 1 byte to 64 MiB")
	assert.ErrorContains(t, template.Source{Archive: []byte{1}, Workdir: "../a"}.Validate(), "not a path inside")

	unknownEngine := template.Source{Archive: []byte{1}, Workdir: ".", Engine: template.Engine{Name: "other"}}
	assert.ErrorContains(t, unknownEngine.Validate(), "not an engine")
}

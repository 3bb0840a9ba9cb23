package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

func TestAnOutputThatIsAskedForByNameIsNeverAltered(t *testing.T) {
	open := func(value string) stack.Output { return stack.Output{Value: []byte(value)} }
	sensitive := func(value string) stack.Output { return stack.Output{Value: []byte(value), Sensitive: true} }
	hidden := stack.Output{Sensitive: true}

	tests := map[string]struct{ output, listed, wholeOrHidden, revealed stack.Output }{
		"open": {
			output:        open(`"a"`),
			listed:        open(`"a"`),
			wholeOrHidden: open(`"a"`),
			revealed:      open(`"a"`),
		},
		"sensitive": {
			output:        sensitive(`"a"`),
			listed:        hidden,
			wholeOrHidden: hidden,
			revealed:      sensitive(`"a"`),
		},
		"with a secret": {
			output:        open(`["is hunter2"]`),
			listed:        sensitive(`["is ***"]`),
			wholeOrHidden: hidden,
			revealed:      sensitive(`["is hunter2"]`),
		},
		"with a login": {
			output:        open(`"pg://u:p@db"`),
			listed:        sensitive(`"pg://u:***@db"`),
			wholeOrHidden: hidden,
			revealed:      sensitive(`"pg://u:p@db"`),
		},
	}
	masker := text.NewMasker("hunter2")
	for name, test := range tests {
		assert.Equal(t, test.listed, test.output.In(stack.Listed, masker), name)
		assert.Equal(t, test.wholeOrHidden, test.output.In(stack.WholeOrHidden, masker), name)
		assert.Equal(t, test.revealed, test.output.In(stack.Revealed, masker), name)
	}
}

func TestAnIdentityTokenInAnOutputIsASecret(t *testing.T) {
	output := stack.Output{Value: []byte(`["eyJhbGciOiJSUzI1NiIsImtpZCI6ImNyb2Z0LSJ9.e30.c2ln"]`)}

	masked := output.Masked(text.Masker{})

	assert.JSONEq(t, `["***"]`, string(masked.Value))
	assert.True(t, masked.Sensitive)
}

func TestSecretsAreMaskedInOutputsOfAnyShape(t *testing.T) {
	output := stack.Output{Value: []byte(`{"p<w>": ["x p\u003cw\u003e y", "", 123456, 1234567]}`)}

	masked := output.Masked(text.NewMasker("p<w>", "123456"))

	assert.Equal(t, `{"***": ["x *** y", "", "***", 1234567]}`, string(masked.Value))
	assert.True(t, masked.Sensitive)
}

package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/text"
)

func TestShellQuoteMakesOneLiteralWord(t *testing.T) {
	assert.Equal(t, `''`, text.ShellQuote(""))
	assert.Equal(t, `'$a "b" \c'`, text.ShellQuote(`$a "b" \c`))
	assert.Equal(t, `'it'\''s '\'''`, text.ShellQuote("it's '"))
}

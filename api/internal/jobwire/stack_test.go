package jobwire

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAValueIsSentAsAPersonCanReadIt(t *testing.T) {
	tests := map[string]struct {
		stored string
		want   string
	}{
		"the escapes for HTML go":    {stored: `"\u003ca\u0026b\u003e"`, want: `"<a&b>"`},
		"the needed escapes stay":    {stored: `"a\n\"b\" \\u0026"`, want: `"a\n\"b\" \\u0026"`},
		"a large number stays exact": {stored: `[ 12345678901234567890123 ]`, want: `[12345678901234567890123]`},
		"an absent value":            {stored: "", want: ""},
		"a value that is not UTF-8":  {stored: "\"\xff\"", want: "\"\xff\""},
	}
	for name, test := range tests {
		assert.Equal(t, test.want, unlessSensitive(json.RawMessage(test.stored), false), name)
	}
}

func TestASensitiveValueIsNotSent(t *testing.T) {
	assert.Empty(t, unlessSensitive(json.RawMessage(`"secret"`), true))
}

package text_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/text"
)

func TestDecodeReadsAFileAsAnyEditorSavesIt(t *testing.T) {
	filesByName := map[string]string{
		"UTF-8":                 "é\nb\n",
		"UTF-8 with a mark":     "\ufeffé\nb\n",
		"CRLF and CR":           "é\r\nb\r",
		"UTF-16, little-endian": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16, big-endian":    "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	}
	for name, file := range filesByName {
		got, err := text.Decode([]byte(file))
		require.NoError(t, err, name)
		assert.Equal(t, "é\nb\n", got, name)
	}
}

func TestDecodeRefusesWhatIsNotText(t *testing.T) {
	for _, file := range []string{"caf\xe9", "a\x00b\x00"} {
		_, err := text.Decode([]byte(file))
		assert.EqualError(t, err, "the file is not text; save it as UTF-8", "%q", file)
	}
}

func TestLineEndingsCanBeKept(t *testing.T) {
	got, err := text.DecodeKeepingLineEndings([]byte("\ufeffa\r\nb\r"))
	require.NoError(t, err)
	assert.Equal(t, "a\r\nb\r", got)
}

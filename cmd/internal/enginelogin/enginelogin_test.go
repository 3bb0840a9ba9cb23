package enginelogin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATokenJoinsAFileOfCredentialsAndTheRestStays(t *testing.T) {
	const earlier = "\ufeff{\"credentials\": {\"a.example\": {\"token\": \"old\"},\r\n" +
		"\"b.example\": {\"token\": \"b\", \"n\": 1}}, \"other\": true}"
	content, err := withToken([]byte(earlier), "a.example", "new")
	require.NoError(t, err)
	assert.JSONEq(t, `{"credentials": {"a.example": {"token": "new"}, "b.example": {"token": "b", "n": 1}}, "other": true}`, string(content))
}

func TestAFileThatIsNotUnderstoodIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), fileName)
	require.NoError(t, os.WriteFile(path, []byte(`{"credentials": [`), 0o600))

	assert.ErrorContains(t, saveIn(path, "a.example", "new"), "not a file of credentials")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, `{"credentials": [`, string(content))
}

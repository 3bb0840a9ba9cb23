package agent

import (
	"os"
	"os/user"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAgentWithoutHOMEGetsThatOfItsUser(t *testing.T) {
	account, err := user.Current()
	require.NoError(t, err)

	t.Setenv("HOME", "/chosen")
	ensureHome()
	assert.Equal(t, "/chosen", os.Getenv("HOME"))

	t.Setenv("HOME", "")
	ensureHome()
	assert.Equal(t, account.HomeDir, os.Getenv("HOME"))
}

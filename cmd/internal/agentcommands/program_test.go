package agentcommands

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func execute(args ...string) error {
	root := newRootCommand(Config{})
	root.SetOut(io.Discard)
	root.SetArgs(args)
	return root.Execute()
}

func TestTheAgentSaysThatItIsNoClient(t *testing.T) {
	assert.NoError(t, execute("version"))
	assert.ErrorContains(t, execute("status", "--format", "json"), `only a machine's agent, which has no command "status"`)
	assert.ErrorContains(t, execute("agent", "sttart"), `"start"`)
	assert.ErrorContains(t, execute("agent", "stop", "--dri", "/x"), "unknown flag")
}

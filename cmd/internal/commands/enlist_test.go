package commands

import (
	"os/exec"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/enlist"
)

func TestSSHIsGivenOnlyWhatTheUserHasChosen(t *testing.T) {
	always := []string{"-T", "-o", "ConnectTimeout=30", "-o", "RemoteCommand=none"}

	assert.Equal(t, append(always, "--", "box", enlist.Shell), sshArgs(enlist.Host{Name: "box"}, true))
	assert.Equal(t, append(always, "-l", "ada", "-p", "2222", "-o", "BatchMode=yes", "--", "box", enlist.Shell),
		sshArgs(enlist.Host{User: "ada", Name: "box", Port: "2222"}, false))
}

func TestFailureOfSSHIsExplainedByWhatItSaid(t *testing.T) {
	exit := errors.New("exit status 255")

	assert.EqualError(t, explainSSHFailure(exec.ErrNotFound, ""), "ssh is not installed")
	assert.ErrorContains(t, explainSSHFailure(exit, "Host key verification failed.\n"), "its host key is unknown")
	assert.EqualError(t, explainSSHFailure(exit, " \n"), "ssh failed: exit status 255")
	assert.EqualError(t, explainSSHFailure(exit, "Permission denied\n"), "Permission denied")
}

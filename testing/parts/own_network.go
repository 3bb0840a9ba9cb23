package parts

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

// ownNetworkVariable is set in a test program that has its own network already.
const ownNetworkVariable = "CROFT_TEST_OWN_NETWORK"

// UseOwnNetwork is for a TestMain. As root, it starts the test program again in a network that has only
// loopback. A browser drops its requests whenever an interface of its host comes or goes, and the tests
// of other packages make many. Without root they make none.
func UseOwnNetwork() error {
	isPossible := Check("root") == nil && Check("unshare") == nil && Check("ip") == nil
	if !isPossible || os.Getenv(ownNetworkVariable) != "" {
		return nil
	}

	// The modules of the binary cannot be fetched afterwards.
	fetch := exec.CommandContext(context.Background(), "go", "list", "-deps", "./cmd/...")
	fetch.Dir = Root()
	fetch.Stderr = os.Stderr
	if err := fetch.Run(); err != nil {
		return err
	}

	const script = `exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"`
	args := append([]string{"sh", "-c", script, "sh"}, os.Args...)
	return syscall.Exec("/bin/sh", args, append(os.Environ(), ownNetworkVariable+"=1"))
}

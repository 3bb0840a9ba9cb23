package parts

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
)

// An Island is a set of namespaces that stands in for a host of its own. It has its own network,
// processes, /etc and /run, and root's home is its directory. Nothing in it can reach out, or outlive
// it. The script testing/scripts/island sets it up from the inside.
type Island struct {
	unshare *exec.Cmd

	// stdin is that script's input. The script ends, and the island with it, when this is closed.
	stdin io.Closer

	// initPID is the id, as the host sees it, of the island's first process.
	initPID int

	dir string
}

// StartIsland makes an island in a directory that any user can enter. It needs root.
func StartIsland(dir string) (*Island, error) {
	unshare := exec.CommandContext(context.Background(),
		"unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", Script("island"), dir)
	unshare.Env = append(os.Environ(), "PATH="+Path())
	unshare.Stderr = os.Stderr
	stdin, err := unshare.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := unshare.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := unshare.Start(); err != nil {
		return nil, err
	}

	// The script prints its process id once the island is ready.
	island := &Island{unshare: unshare, stdin: stdin, dir: dir}
	if _, err := fmt.Fscanln(stdout, &island.initPID); err != nil {
		island.Stop()
		return nil, fmt.Errorf("cannot make an island: %v", unshare.ProcessState)
	}
	return island, nil
}

// Enter returns the words to put before a command, so that it runs on the island.
func (i *Island) Enter() []string {
	return []string{
		"nsenter", "--target", strconv.Itoa(i.initPID), "--net", "--mount", "--pid", "--wdns=" + i.dir,
		"env", "HOME=" + i.dir,
	}
}

// Stop ends all that runs on the island.
func (i *Island) Stop() {
	_ = i.stdin.Close()
	_ = i.unshare.Wait()
}

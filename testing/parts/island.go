package parts

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// An Island is a host of its own: it has its own network, processes, /etc and /run, and
// root's home is its directory. Nothing in it can reach out, or outlive it.
type Island struct {
	unshare *exec.Cmd
	alive   io.Closer
	first   int
	dir     string
}

// StartIsland makes an island in a directory that any user can enter.
func StartIsland(dir string) (*Island, error) {
	unshare := exec.CommandContext(context.Background(), "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", Script("island"), dir)
	unshare.Env, unshare.Stderr = append(os.Environ(), "PATH="+Path()), os.Stderr
	alive, _ := unshare.StdinPipe() // these fail only after the start
	said, _ := unshare.StdoutPipe()
	if err := unshare.Start(); err != nil {
		return nil, err
	}
	island := &Island{unshare: unshare, alive: alive, dir: dir}
	line, _ := bufio.NewReader(said).ReadString('\n')
	if island.first, _ = strconv.Atoi(strings.TrimSpace(line)); island.first == 0 {
		island.Stop()
		return nil, fmt.Errorf("cannot make an island: %v", unshare.ProcessState)
	}
	return island, nil
}

// Enter returns the words that run a command on the island.
func (i *Island) Enter() []string {
	return []string{"nsenter", "--target", strconv.Itoa(i.first), "--net", "--mount", "--pid", "--wdns=" + i.dir, "env", "HOME=" + i.dir}
}

// Stop ends all that runs on the island.
func (i *Island) Stop() {
	_ = i.alive.Close()
	_ = i.unshare.Wait()
}

// Script returns the path of one of testing/scripts.
func Script(name string) string { return filepath.Join(Root(), "testing", "scripts", name) }

// Path is the PATH, with the system's own programs.
func Path() string { return os.Getenv("PATH") + ":/usr/sbin:/sbin" }

package terraform

import (
	"context"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Sandbox confines an engine with bubblewrap. The engine has a private network, the host's programs,
// and its own job's files.
type Sandbox struct {
	bwrapPath string
	network   SandboxNetwork

	// hiddenDirs stay hidden even if they are inside a directory that the sandbox shows.
	hiddenDirs []string
}

// LazySandbox makes an executor's sandbox when that is first needed. After a failure it tries
// again, so that installing bubblewrap needs no restart of the executor.
type LazySandbox struct {
	// HiddenDirs stay hidden even if they are inside a directory that the sandbox shows.
	HiddenDirs []string
	Network    SandboxNetwork

	mu      sync.Mutex
	sandbox *Sandbox
}

// Get returns a sandbox that works on this host, or says why there is none and what can be done.
func (l *LazySandbox) Get(ctx context.Context) (*Sandbox, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sandbox != nil {
		return l.sandbox, nil
	}

	sandbox, err := newSandbox(ctx, l.HiddenDirs)
	if err != nil {
		return nil, errors.Errorf("%v; or run jobs without a sandbox, where they can read all that the executor can, "+
			"with --sandbox=false (for the built-in executor, --executor-sandbox=false)", err)
	}
	sandbox.network = l.Network
	l.sandbox = sandbox
	return sandbox, nil
}

// ProbeSandbox returns nil if a sandbox can be made on this host, and otherwise says why not.
func ProbeSandbox(ctx context.Context) error {
	_, err := newSandbox(ctx, nil)
	return err
}

// newSandbox finds bubblewrap, and proves that it works here by running an empty script in it.
func newSandbox(ctx context.Context, hiddenDirs []string) (*Sandbox, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the sandbox needs Linux; run an executor on a Linux host that has bubblewrap")
	}
	bwrapPath, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("the sandbox needs bwrap, which is not on PATH; install the package bubblewrap")
	}
	sandbox := &Sandbox{bwrapPath: bwrapPath, hiddenDirs: hiddenDirs}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	args := append(sandbox.options(sandboxAccess{program: "/bin/sh"}), "/bin/sh", "-c", ":")
	trial := exec.CommandContext(ctx, bwrapPath, args...)
	trial.WaitDelay = time.Second
	output, err := trial.CombinedOutput()
	if err != nil {
		// The output is cut, because the advice after it must fit in the one line of a job's error.
		return nil, errors.Errorf("the sandbox does not work on this host (%v: %.200s); "+
			"install the package bubblewrap, and let this user make user namespaces", err, text.Line(string(output)))
	}
	return sandbox, nil
}

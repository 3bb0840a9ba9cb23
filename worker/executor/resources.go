package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/worker/internal/terraform"
)

// sharedResources are what an executor and the runners of all its jobs have in common.
type sharedResources struct {
	config  Config
	engines *terraform.Engines

	// thisRun stands for the executor from its start to its end. A restart begins a new run.
	thisRun terraform.ExecutorRun

	// sandbox is nil if engines run without one.
	sandbox *terraform.LazySandbox

	// connected is true while the executor has a stream to the controller.
	connected atomic.Bool
}

// newSharedResources checks a config against this host, and makes the directory of the jobs. It
// starts nothing.
func newSharedResources(config Config) (*sharedResources, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	if err := os.MkdirAll(jobsDirIn(config.Dir), 0o700); err != nil {
		return nil, errors.Trace(err)
	}

	var sandbox *terraform.LazySandbox
	if config.Sandbox {
		// A job's files are mounted at their own path, and a link on the way to them may lead
		// nowhere in a sandbox.
		resolved, err := filepath.EvalSymlinks(config.Dir)
		if err != nil {
			return nil, errors.Trace(err)
		}
		config.Dir = resolved
		sandbox = &terraform.LazySandbox{
			HiddenDirs: append([]string{config.Dir}, config.Hidden...),
			Network:    terraform.SandboxNetwork{Croft: config.Executable, Controller: config.Backend.Addresses, Allowed: config.Allow},
		}
	}

	cacheDir := cmp.Or(config.CacheDir, filepath.Join(config.Dir, "cache"))
	engines, err := newEngines(config.Settings, filepath.Join(cacheDir, "engines"))
	if err != nil {
		return nil, err
	}

	runID := rand.Text()
	return &sharedResources{
		config:  config,
		engines: engines,
		sandbox: sandbox,
		thisRun: terraform.ExecutorRun{
			ID:        runID,
			Guard:     &terraform.Guard{Command: config.Guard(runID)},
			Providers: terraform.ProviderCache(filepath.Join(cacheDir, "providers")),
		},
	}, nil
}

// newEngines refuses settings that name a program which cannot be run, or a bad signing key.
func newEngines(settings Settings, downloadDir string) (*terraform.Engines, error) {
	for name, path := range settings.Engines {
		if path == "" {
			continue
		}
		if _, err := exec.LookPath(path); err != nil {
			return nil, errors.Errorf("cannot use %s as %s: %v", path, name, errors.Unwrap(err))
		}
	}

	engines := &terraform.Engines{Paths: settings.Engines, DownloadDir: downloadDir}
	if settings.Download {
		engines.Downloader = &terraform.Downloader{Mirrors: settings.Mirrors, SigningKey: settings.SigningKey}
		if err := engines.Downloader.Validate(); err != nil {
			return nil, errors.Trace(err)
		}
	}
	return engines, nil
}

// ensureSandbox returns the sandbox that engines are to run in, or nil if they run without one.
// From then on, engines are also asked for their versions in that sandbox.
func (s *sharedResources) ensureSandbox(ctx context.Context) (*terraform.Sandbox, error) {
	if s.sandbox == nil {
		return nil, nil
	}
	sandbox, err := s.sandbox.Get(ctx)
	if err != nil {
		return nil, err
	}
	s.engines.UseSandbox(sandbox)
	return sandbox, nil
}

// RunGuard is the body of the guard process of the executor in dir. It waits for the pipe from
// one run of that executor to close, and then stops the engines that the run has left.
func RunGuard(fromExecutor io.Reader, dir, runID string, exitTimeout time.Duration) {
	terraform.RunGuard(fromExecutor, jobsDirIn(dir), runID, exitTimeout)
}

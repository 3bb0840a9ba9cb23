package terraform

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
)

const (
	// probeTimeout is how long a program has to say its version, and a trial of the sandbox to end.
	probeTimeout = 30 * time.Second

	// failedProbeLifetime is how long a program that did not say its version is not asked again.
	failedProbeLifetime = 30 * time.Second
)

// A versionProber asks programs for their versions, and remembers each answer for as long as the
// program's file stays the same. The zero value is ready to use.
type versionProber struct {
	// sandbox is nil while there is none. Asking without one is safe, since it runs no job's code.
	sandbox atomic.Pointer[Sandbox]

	mu     sync.Mutex
	byPath map[string]versionProbe
}

// A versionProbe is the outcome of asking one file for its version.
type versionProbe struct {
	file    fs.FileInfo
	askedAt time.Time
	version string
	err     error
}

// isValidFor reports whether the outcome still holds for the file that is now at the probed path.
func (p versionProbe) isValidFor(file fs.FileInfo) bool {
	unchanged := os.SameFile(p.file, file) && p.file.ModTime().Equal(file.ModTime())
	retryIsDue := p.err != nil && time.Since(p.askedAt) >= failedProbeLifetime
	return unchanged && !retryIsDue
}

// useSandbox has later probes run in a sandbox. If that is a new one, all answers are forgotten.
func (v *versionProber) useSandbox(sandbox *Sandbox) {
	previous := v.sandbox.Swap(sandbox)
	if previous == sandbox {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.byPath = nil
}

func (v *versionProber) versionOf(ctx context.Context, path string) (string, error) {
	file, err := os.Stat(path)
	if err != nil {
		return "", errors.Trace(err)
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if probe, ok := v.byPath[path]; ok && probe.isValidFor(file) {
		return probe.version, probe.err
	}

	version, err := v.ask(ctx, path)
	if ctx.Err() != nil {
		return "", errors.Trace(ctx.Err()) // That is no fault of the program, so it is not remembered.
	}
	if v.byPath == nil {
		v.byPath = map[string]versionProbe{}
	}
	v.byPath[path] = versionProbe{file: file, askedAt: time.Now(), version: version, err: err}
	return version, err
}

// ask runs "PROGRAM version -json".
func (v *versionProber) ask(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	args := []string{path, "version", "-json"}
	if sandbox := v.sandbox.Load(); sandbox != nil {
		args = slices.Concat([]string{sandbox.bwrapPath}, sandbox.options(sandboxAccess{program: path}), args)
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir = "/"
	command.Env = engineEnvironment(os.TempDir(), nil)
	command.WaitDelay = time.Second // A child of the program could hold its output open.
	output, err := command.Output()
	if err != nil {
		return "", errors.Errorf("it does not say its version: %v", err)
	}

	var answer struct {
		Version string `json:"terraform_version"`
	}
	err = json.Unmarshal(output, &answer)
	if err != nil || answer.Version == "" {
		return "", errors.New("it does not say its version: its answer is not an engine's")
	}
	return answer.Version, nil
}

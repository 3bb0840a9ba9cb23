package terraform

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

const cliConfigVariable = "TF_CLI_CONFIG_FILE"

var (
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR"}

	// passedVariables are all that an engine gets of its executor's environment.
	passedVariables = slices.Concat(certificateVariables, []string{
		"PATH", "TMPDIR", "LANG", "TZ", cliConfigVariable, "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	})
)

// environment returns an engine's environment. Of two pairs with one name, the later counts.
func environment(home string, own map[string]string) []string {
	env := []string{"HOME=" + home}
	for _, name := range passedVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return append(env, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0")
}

// Sandbox confines an engine with bubblewrap. It has the network, the host's
// programs, and its own job's files.
type Sandbox struct {
	program string
	hidden  []string
}

var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group",
	"/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/ssh/ssh_known_hosts",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
}

// Sandboxes makes the sandbox of an executor when it is first needed, and tries again after a
// failure, so that installing bubblewrap needs no restart. A nil one is for an executor without.
type Sandboxes struct {
	// Hidden directories stay so even if they are inside one that the sandbox shows.
	Hidden []string

	mu   sync.Mutex
	made *Sandbox
}

// Get returns a sandbox that works on this host, or says why there is none and what can be done.
func (s *Sandboxes) Get(ctx context.Context) (*Sandbox, error) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.made != nil {
		return s.made, nil
	}
	made, err := newSandbox(ctx, s.Hidden)
	if err != nil {
		return nil, errors.Errorf("%v; or run jobs without a sandbox, where they can read all that the executor can, "+
			"with --sandbox=false (for the built-in executor, --executor-sandbox=false)", err)
	}
	s.made = made
	return made, nil
}

func newSandbox(ctx context.Context, hidden []string) (*Sandbox, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the sandbox needs Linux; run an executor on a Linux host that has bubblewrap")
	}
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("the sandbox needs bwrap, which is not on PATH; install the package bubblewrap")
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	s := &Sandbox{program: program, hidden: hidden}
	trial := exec.CommandContext(ctx, program, append(s.options("/bin/sh", "", "", nil), "/bin/sh", "-c", ":")...)
	trial.WaitDelay = time.Second
	if said, err := trial.CombinedOutput(); err != nil {
		// The ways out must still fit in the one line of a job's error.
		return nil, errors.Errorf("the sandbox does not work on this host (%v: %.200s); "+
			"install the package bubblewrap, and let this user make user namespaces", err, text.Line(string(said)))
	}
	return s, nil
}

// sandboxWorkDir is where every job sees its files, so that the values of abspath and path.cwd are
// the same in each, and a saved plan that has them can be applied by another.
const sandboxWorkDir = "/run/croft-job"

// options returns bubblewrap's. The engine is process 1 of its namespace, so that
// it can be signalled by the id that bubblewrap reports, and takes its children
// with it. It is not tied to its parent, whose death would then kill it.
//
// Work is the directory that the engine may write, and dir the one below it in which it starts. Both are empty for none.
func (s *Sandbox) options(program, work, dir string, readable []string) []string {
	options := []string{
		"--unshare-all", "--share-net", "--as-pid-1", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
		"--unsetenv", "TMPDIR", "--setenv", "CROFT_SANDBOX", "1",
	}
	bind := func(how string, paths ...string) {
		for _, path := range paths {
			options = append(options, how, path, path)
		}
	}
	// What is inside a hidden directory is mounted after that, and what is around one before.
	var before, after []string
	for _, path := range shownPaths(program) {
		switch {
		case within(path, s.hidden):
			after = append(after, path)
		case !within(path, systemPaths): // there it may be a link, on which nothing can be mounted
			before = append(before, path)
		}
	}
	before = slices.Concat(systemPaths, before)
	bind("--ro-bind-try", before...)
	for _, hidden := range s.hidden {
		for _, path := range appearances(hidden, before) {
			options = append(options, "--tmpfs", path)
		}
	}
	bind("--ro-bind-try", after...)
	bind("--ro-bind-try", readable...)
	start := "/"
	if work != "" {
		bind("--bind", work)
		options = append(options, "--bind", work, sandboxWorkDir)
		start = sandboxWorkDir + strings.TrimPrefix(dir, work)
	}
	// The root is in memory. A file that a template writes there, meant for the host, would be lost without an error.
	return append(options, "--remount-ro", "/", "--chdir", start)
}

// shownPaths returns what an engine needs of the host beside the system's paths.
func shownPaths(program string) []string {
	shown := append(configuredPaths(), program)
	if target, err := filepath.EvalSymlinks(program); err == nil {
		shown = append(shown, target)
	}
	return slices.Compact(shown)
}

// appearances returns every path at which a sandbox with those mounts would show a directory. A mount
// follows links, so a directory in /usr/lib also appears in /lib, whichever of them it was named by.
func appearances(dir string, mounts []string) []string {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil // There is nothing that this user could read.
	}
	var paths []string
	for _, mount := range mounts {
		source, err := filepath.EvalSymlinks(mount)
		if err != nil {
			continue // It is not mounted either.
		}
		if below, err := filepath.Rel(source, resolved); err == nil && filepath.IsLocal(below) {
			paths = append(paths, filepath.Join(mount, below))
		}
	}
	return paths
}

// within reports whether a path is below one of the directories.
func within(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// The engine's config is in an older HCL, of which only the mirrors matter here.
var mirrorPattern = text.Pattern(`(?m)^[^#/\n]*\bpath\s*=\s*"(/[^"]*)"`)

// configuredPaths returns the files that the passed variables name, and the
// mirrors that the engine's config does.
func configuredPaths() (paths []string) {
	for _, name := range append([]string{cliConfigVariable}, certificateVariables...) {
		paths = append(paths, filepath.SplitList(os.Getenv(name))...)
	}
	config, _ := os.ReadFile(os.Getenv(cliConfigVariable))
	for _, match := range mirrorPattern().FindAllSubmatch(config, -1) {
		paths = append(paths, string(match[1]))
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path) // what the executor cannot see is the engine's to complain of
		return err != nil || !filepath.IsAbs(path)
	})
}

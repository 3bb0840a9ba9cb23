package terraform

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croftworks/croft/core/text"
)

// sandboxWorkDir is where every job sees its files. The values of abspath and path.cwd are thus the
// same in each job, and a saved plan that has them can be applied by another.
const sandboxWorkDir = "/run/croft-job"

// systemPaths are the host's programs, libraries and public settings, which every sandbox shows.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group",
	"/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/ssh/ssh_known_hosts",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf",
	"/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
}

// isolationOptions set up a sandbox's namespaces.
//
// The engine is process 1 of its namespace, so it can be signalled by the id that bubblewrap
// reports, and its children end with it. There is no --die-with-parent, since the death of the
// executor would then kill the engine before it has saved its state.
//
// For --dev, bubblewrap makes the user root of the namespace that owns the network. The gateway needs that.
var isolationOptions = []string{
	"--unshare-all",
	"--as-pid-1",
	"--cap-drop", "ALL",
	"--proc", "/proc",
	"--dev", "/dev",
	"--tmpfs", "/tmp", "--unsetenv", "TMPDIR",
	"--setenv", "CROFT_SANDBOX", "1",
}

// sandboxAccess is what one sandboxed process may reach of the host, besides systemPaths.
type sandboxAccess struct {
	program       string
	readablePaths []string

	// writableDir is the only directory of the host that the process may write. startDir is the
	// directory inside it in which the process starts. Both are empty if it needs none.
	writableDir string
	startDir    string
}

// options returns bubblewrap's options for one process.
func (s *Sandbox) options(access sandboxAccess) []string {
	return slices.Concat(
		isolationOptions,
		s.hostMounts(access.program),
		readOnlyMounts(access.readablePaths),
		access.writableMounts(),
		// The sandbox's root is in memory. If it were writable, a file that a template writes
		// there, meant for the host, would be lost without an error.
		[]string{"--remount-ro", "/"},
		[]string{"--chdir", access.startDirInSandbox()},
	)
}

// hostMounts shows the system and what the program needs, and covers each hidden directory with an
// empty one. A later mount lies over an earlier one. So what is around a hidden directory is
// mounted before its cover, and what must be shown inside it is mounted afterwards.
func (s *Sandbox) hostMounts(program string) []string {
	outsideHidden := slices.Clone(systemPaths)
	var insideHidden []string
	for _, path := range pathsNeededBy(program) {
		switch {
		case isBelowAny(path, s.hiddenDirs):
			insideHidden = append(insideHidden, path)
		case isBelowAny(path, systemPaths):
			// The path is shown already. It may be a link there, on which nothing can be mounted.
		default:
			outsideHidden = append(outsideHidden, path)
		}
	}

	options := readOnlyMounts(outsideHidden)
	for _, dir := range s.hiddenDirs {
		for _, path := range pathsShowing(dir, outsideHidden) {
			options = append(options, "--tmpfs", path)
		}
	}
	return append(options, readOnlyMounts(insideHidden)...)
}

// readOnlyMounts shows each path that exists at its own place.
func readOnlyMounts(paths []string) []string {
	var options []string
	for _, path := range paths {
		options = append(options, "--ro-bind-try", path, path)
	}
	return options
}

// writableMounts shows the writable directory twice: at sandboxWorkDir, and at its own path, by
// which the engine's environment names it.
func (a sandboxAccess) writableMounts() []string {
	if a.writableDir == "" {
		return nil
	}
	return []string{"--bind", a.writableDir, a.writableDir, "--bind", a.writableDir, sandboxWorkDir}
}

func (a sandboxAccess) startDirInSandbox() string {
	if a.writableDir == "" {
		return "/"
	}
	return sandboxWorkDir + strings.TrimPrefix(a.startDir, a.writableDir)
}

// pathsNeededBy returns what an engine needs of the host besides systemPaths.
func pathsNeededBy(program string) []string {
	paths := append(configuredPaths(), program)
	if target, err := filepath.EvalSymlinks(program); err == nil {
		paths = append(paths, target)
	}
	return slices.Compact(paths)
}

// pathsShowing returns every path at which a sandbox with the given mounts would show a directory.
// A mount follows links. So where /lib links to /usr/lib, a directory in one also appears in the
// other, whichever of the two it was named by.
func pathsShowing(dir string, mounts []string) []string {
	resolvedDir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil // There is nothing that this user could read.
	}

	var paths []string
	for _, mount := range mounts {
		resolvedMount, err := filepath.EvalSymlinks(mount)
		if err != nil {
			continue // Bubblewrap does not mount that path either.
		}
		relative, err := filepath.Rel(resolvedMount, resolvedDir)
		if err == nil && filepath.IsLocal(relative) {
			paths = append(paths, filepath.Join(mount, relative))
		}
	}
	return paths
}

func isBelowAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
}

// mirrorPathPattern finds the absolute path of each provider mirror in an engine's config file,
// outside comments. The file is in an older HCL, of which nothing else matters here.
var mirrorPathPattern = text.Pattern(`(?m)^[^#/\n]*\bpath\s*=\s*"(/[^"]*)"`)

// configuredPaths returns the engine's config file, the mirrors which that names, and the
// certificates that the environment names.
func configuredPaths() []string {
	paths := filepath.SplitList(os.Getenv(cliConfigVariable))
	for _, name := range certificateVariables {
		paths = append(paths, filepath.SplitList(os.Getenv(name))...)
	}

	config, _ := os.ReadFile(os.Getenv(cliConfigVariable)) // There need be no config file.
	for _, match := range mirrorPathPattern().FindAllSubmatch(config, -1) {
		paths = append(paths, string(match[1]))
	}

	// A path that the executor cannot see is left out, and the engine will complain of it.
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || !filepath.IsAbs(path)
	})
}

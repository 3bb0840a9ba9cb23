package e2e_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// spotless ID...
//
// cmdSpotless checks that nothing is left of the home, or of the instances with those ids. One
// argument may have several ids, with spaces between them.
func cmdSpotless(ts *testscript.TestScript, _ bool, args []string) {
	h := homeOf(ts)
	if _, err := os.Stat(h.dir); err == nil {
		ts.Fatalf("the home is still there")
	}
	instanceIDs := strings.Fields(strings.Join(args, " "))
	if leftovers := findLeftovers(h, instanceIDs); len(leftovers) > 0 {
		ts.Fatalf("traces are left in %v", leftovers)
	}
}

// findLeftovers returns the paths that show what is left on the host of a home and of some
// instances: processes, mounts, cgroups and runc's state.
func findLeftovers(h home, instanceIDs []string) []string {
	names := append(slices.Clone(instanceIDs), h.dir)

	var found []string
	for _, procDir := range procDirs() {
		for _, file := range []string{"cmdline", "cgroup", "mountinfo"} {
			path := filepath.Join(procDir, file)
			if mentionsAny(path, names) && !hasEnded(procDir) {
				found = append(found, path)
			}
		}
	}
	for _, name := range names {
		for _, parent := range []string{"/run/croft-oci/", "/sys/fs/cgroup/", "/sys/fs/cgroup/*/"} {
			paths, _ := filepath.Glob(parent + name)
			found = append(found, paths...)
		}
	}
	return found
}

// mentionsAny reports whether a file has any of the names in it. A file that is gone has none.
func mentionsAny(path string, names []string) bool {
	content, _ := os.ReadFile(path)
	return slices.ContainsFunc(names, func(name string) bool {
		return bytes.Contains(content, []byte(name))
	})
}

// hasEnded reports whether the process of a directory in /proc is gone, or is a zombie.
func hasEnded(procDir string) bool {
	stat, _ := os.ReadFile(filepath.Join(procDir, "stat"))
	return len(stat) == 0 || bytes.Contains(stat, []byte(") Z "))
}

package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// dist DIR
//
// cmdDist makes the packages for this platform in DIR.
func cmdDist(ts *testscript.TestScript, _ bool, args []string) {
	program := filepath.Join(parts.Root(), "packaging", "dist")
	platform := runtime.GOOS + "/" + runtime.GOARCH
	runBuildStep(ts, parts.Root(), program, ts.MkAbs(args[0]), platform)
}

// toolchain
//
// cmdToolchain lets the script run go with the test's caches, so that it downloads nothing and
// reuses the packages that are compiled already.
func cmdToolchain(ts *testscript.TestScript, _ bool, _ []string) {
	// A workspace reads more modules than a plain build does, and an island cannot fetch them.
	workspace := ts.MkAbs("fetching")
	ts.Check(os.Mkdir(workspace, 0o755))
	runBuildStep(ts, workspace, "go", "mod", "init", "example.com/fetching")
	runBuildStep(ts, workspace, "go", "work", "init", ".", parts.Root())
	runBuildStep(ts, workspace, "go", "list", "-deps", "github.com/croftworks/croft/examples/provider")
	ts.Setenv("GOSUMDB", "off")

	output, err := exec.Command("go", "env", "-json", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS").Output()
	ts.Check(err)
	var settings map[string]string
	ts.Check(json.Unmarshal(output, &settings))
	for name, value := range settings {
		ts.Setenv(name, value)
	}

	// A program without debug information links sooner.
	ts.Setenv("GOFLAGS", settings["GOFLAGS"]+" -ldflags=-s")
	ts.Setenv("PATH", filepath.Join(settings["GOROOT"], "bin")+":"+ts.Getenv("PATH"))
}

// release FORMAT DIR
//
// cmdRelease builds DIR/croft from the commit that released a format, such as v1.
func cmdRelease(ts *testscript.TestScript, _ bool, args []string) {
	commit, err := parts.ReleaseCommit(args[0])
	ts.Check(err)

	dir := ts.MkAbs(args[1])
	sourceDir := filepath.Join(dir, "source")
	archive := sourceDir + ".tar"
	ts.Check(os.MkdirAll(sourceDir, 0o755))
	runBuildStep(ts, parts.Root(), "git", "archive", "--output", archive, commit)
	runBuildStep(ts, sourceDir, "tar", "-xf", archive)

	binary := filepath.Join(dir, "croft")
	runBuildStep(ts, sourceDir, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", binary, "./cmd/croft")
}

// variant DIR FROM TO
//
// cmdVariant copies the binary to DIR/croft, with the text FROM replaced by TO. The two texts must
// have the same length.
func cmdVariant(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(args[0])
	original := ts.ReadFile(ts.Getenv("CROFT"))
	patched := strings.ReplaceAll(original, args[1], args[2])
	ts.Check(os.MkdirAll(dir, 0o755))

	// Another process writes the file. If this one did, a child that it forked meanwhile would hold
	// the file open for writing, and the kernel would refuse to run it.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod 755 "$0"`, filepath.Join(dir, "croft"))
	write.Stdin = strings.NewReader(patched)
	ts.Check(write.Run())
}

// runBuildStep runs a program in dir. It uses the test's environment and not the script's, because
// only the test's has Go's caches.
func runBuildStep(ts *testscript.TestScript, dir, program string, args ...string) {
	command := exec.Command(program, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		ts.Fatalf("%v\n%s", err, output)
	}
}

package e2e_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// build runs a program with the test's own environment, which has Go's caches.
func build(ts *testscript.TestScript, dir, program string, args ...string) {
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if said, err := command.CombinedOutput(); err != nil {
		ts.Fatalf("%v\n%s", err, said)
	}
}

// dist DIR makes the packages for this platform.
func dist(ts *testscript.TestScript, _ bool, args []string) {
	build(ts, parts.Root(), filepath.Join(parts.Root(), "packaging", "dist"), ts.MkAbs(args[0]), runtime.GOOS+"/"+runtime.GOARCH)
}

// embedder DIR builds the example of a provider as a module of its own, into DIR/croft.
func embedder(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(args[0])
	ts.Check(os.CopyFS(dir, os.DirFS(filepath.Join(parts.Root(), "examples", "provider"))))
	build(ts, dir, "go", "mod", "init", "example.com/shed")
	// Unlike a replace directive, a workspace reuses the packages that are compiled already.
	build(ts, dir, "go", "work", "init", ".", parts.Root())
	build(ts, dir, "go", "build", "-trimpath", "-ldflags=-s", "-o", "croft", ".")
}

// release FORMAT DIR builds DIR/croft from the commit that released a format, such as v1.
func release(ts *testscript.TestScript, _ bool, args []string) {
	commit, err := parts.ReleaseCommit(args[0])
	ts.Check(err)
	dir := ts.MkAbs(args[1])
	source := filepath.Join(dir, "source")
	ts.Check(os.MkdirAll(source, 0o755))
	build(ts, parts.Root(), "git", "archive", "--output", source+".tar", commit)
	build(ts, source, "tar", "-xf", source+".tar")
	build(ts, source, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", filepath.Join(dir, "croft"), "./cmd/croft")
}

// variant DIR FROM TO writes DIR/croft, with one text replaced by another as long.
func variant(ts *testscript.TestScript, _ bool, args []string) {
	content := bytes.ReplaceAll([]byte(ts.ReadFile(ts.Getenv("CROFT"))), []byte(args[1]), []byte(args[2]))
	ts.Check(os.MkdirAll(ts.MkAbs(args[0]), 0o755))
	// Another process writes it: a child that this one forked meanwhile would keep it busy.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod 755 "$0"`, filepath.Join(ts.MkAbs(args[0]), "croft"))
	write.Stdin = bytes.NewReader(content)
	ts.Check(write.Run())
}

// follow PAGE runs the sh blocks of a page of the manual, as one script. The text block that
// comes after one has lines that it must print, in which … stands for anything.
func follow(ts *testscript.TestScript, _ bool, args []string) {
	blocks := regexp.MustCompile("(?s)```(sh|text)\n(.*?)```").FindAllStringSubmatch(ts.ReadFile(filepath.Join(parts.Root(), "docs", args[0])), -1)
	for _, block := range blocks {
		if block[1] == "sh" {
			ts.Check(execAs(ts, "sh", "-exc", "exec 2>&1\n"+block[2]))
			continue
		}
		for line := range strings.Lines(block[2]) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), "…", ".*")
			if !regexp.MustCompile(strings.ReplaceAll(pattern, " ", " +")).MatchString(ts.ReadFile("stdout")) {
				ts.Fatalf("it did not print: %s", line)
			}
		}
	}
}

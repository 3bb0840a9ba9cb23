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

// variant DIR [FROM TO] writes DIR/croft, with one text replaced by another as long. Without
// those it is an earlier release: $CROFT_EARLIER, or else this one with a lower version.
func variant(ts *testscript.TestScript, _ bool, args []string) {
	content := []byte(ts.ReadFile(ts.Getenv("CROFT")))
	switch earlier := os.Getenv("CROFT_EARLIER"); {
	case len(args) == 3:
		content = bytes.ReplaceAll(content, []byte(args[1]), []byte(args[2]))
	case earlier != "":
		content = []byte(ts.ReadFile(earlier))
	default:
		mark := regexp.MustCompile(`croft-version=[0-9.]+;`).Find(content)
		content = bytes.ReplaceAll(content, mark, regexp.MustCompile(`[0-9]`).ReplaceAll(mark, []byte("0")))
	}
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

package binaries_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/worker/agent/binaries"
)

var other = launch.Platform{OS: "linux", Arch: "386"}

// build returns a small program for the other platform, which passes for version 0.0.5.
func build(t *testing.T) []byte {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nfunc main() { println(`croft-version=0.0.5;`) }"), 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "croft", "main.go")
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+other.OS, "GOARCH="+other.Arch)
	require.NoError(t, build.Run())
	content, err := os.ReadFile(filepath.Join(dir, "croft"))
	require.NoError(t, err)
	return content
}

func TestMachinesGetTheLatestAgentThatIsNoNewerThanTheController(t *testing.T) {
	dir, content := t.TempDir(), build(t)
	open := func(version string) *binaries.Store {
		store, err := binaries.Open(dir, "/bin/sh", version)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, store.Close()) })
		return store
	}
	as := func(version string) []byte {
		return bytes.ReplaceAll(content, []byte("=0.0.5;"), []byte("="+version+";"))
	}
	refuses := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	store := open("0.1.0")
	_, err := store.Path(other)
	refuses(err, "no agent for linux/386; add a croft that was built for it")
	_, err = store.Add([]byte("#!/bin/sh croft-version=0.1.0;"))
	refuses(err, "not a croft binary")
	_, err = store.Add(as("0.2.0"))
	refuses(err, "newer than the controller's")

	latest, err := store.Add(as("0.1.0"))
	require.NoError(t, err)
	older, err := store.Add(as("0.0.9"))
	require.NoError(t, err)
	for version, want := range map[string]launch.Binary{"0.1.0": latest, "0.0.9": older} {
		store := open(version)
		current, err := store.Path(other)
		require.NoError(t, err)
		if path, _ := store.Find(want.SHA256); current != path || want.Platform != other || want.Version != version {
			t.Errorf("a controller of %s hands out %s, and not %+v", version, current, want)
		}
	}
}

func TestAgentsThatWereInstalledWithTheControllerAreHandedOut(t *testing.T) {
	prefix, content := t.TempDir(), build(t)
	for name, content := range map[string][]byte{"bin/croft": content, "lib/croft/linux-386/croft": content, "lib/croft/linux-arm/croft": []byte("damaged")} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(prefix, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(prefix, name), content, 0o600))
	}
	for version, want := range map[string]int{"0.0.5": 2, "0.0.6": 1} {
		store, err := binaries.Open(t.TempDir(), filepath.Join(prefix, "bin", "croft"), version)
		require.NoError(t, err)
		if current, err := store.Current(); err != nil || len(current) != want {
			t.Errorf("a controller of %s hands out %v, %v", version, current, err)
		}
		require.NoError(t, store.Close())
	}
}

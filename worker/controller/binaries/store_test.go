package binaries_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/testing/testfiles"
	"github.com/croftworks/croft/worker/controller/binaries"
)

var otherPlatform = launch.Platform{OS: "linux", Arch: "386"}

// buildAgent returns a small program for otherPlatform, which passes for version 0.0.5 of croft.
func buildAgent(t *testing.T) []byte {
	dir := t.TempDir()
	testfiles.Write(t, filepath.Join(dir, "main.go"), "package main\nfunc main() { println(`croft-version=0.0.5;`) }")

	build := exec.CommandContext(t.Context(), "go", "build", "-o", "croft", "main.go")
	build.Dir = dir
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+otherPlatform.OS, "GOARCH="+otherPlatform.Arch)
	require.NoError(t, build.Run())

	content, err := os.ReadFile(filepath.Join(dir, "croft"))
	require.NoError(t, err)
	return content
}

// withVersion returns what buildAgent built, with another version of the same length.
func withVersion(agent []byte, version string) []byte {
	return bytes.ReplaceAll(agent, []byte("=0.0.5;"), []byte("="+version+";"))
}

func openStore(t *testing.T, dir, executable, version string) *binaries.Store {
	store, err := binaries.Open(dir, executable, version, loggo.NewContext(loggo.WARNING).GetLogger(""))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestMachinesGetTheLatestAgentThatIsNoNewerThanTheController(t *testing.T) {
	agent := buildAgent(t)
	dir := t.TempDir()
	store := openStore(t, dir, "/bin/sh", "0.1.0")

	_, err := store.Path(otherPlatform)
	require.ErrorContains(t, err, "no agent for linux/386; add a croft that was built for it")
	_, err = store.Add([]byte("#!/bin/sh croft-version=0.1.0;"))
	require.ErrorContains(t, err, "not a croft binary")
	require.ErrorIs(t, err, errors.NotValid)
	_, err = store.Add(withVersion(agent, "0.1.1"))
	require.ErrorContains(t, err, "newer than the controller's")
	require.ErrorIs(t, err, errors.NotValid)

	latest, err := store.Add(withVersion(agent, "0.1.0"))
	require.NoError(t, err)
	older, err := store.Add(withVersion(agent, "0.0.9"))
	require.NoError(t, err)

	for controllerVersion, want := range map[string]launch.Binary{"0.1.0": latest, "0.0.9": older} {
		assert.Equal(t, otherPlatform, want.Platform)
		assert.Equal(t, controllerVersion, want.Version)

		store := openStore(t, dir, "/bin/sh", controllerVersion)
		handedOut, err := store.Path(otherPlatform)
		require.NoError(t, err)
		wantPath, err := store.Find(want.SHA256)
		require.NoError(t, err)
		assert.Equal(t, wantPath, handedOut)
	}
}

func TestBundledAgentsOfTheControllersVersionAreHandedOut(t *testing.T) {
	agent := buildAgent(t)
	prefix := t.TempDir()
	executable := filepath.Join(prefix, "bin/croft")
	testfiles.Write(t, executable, string(agent))
	testfiles.Write(t, filepath.Join(prefix, "lib/croft/linux-386/croft"), string(agent))
	testfiles.Write(t, filepath.Join(prefix, "lib/croft/linux-arm/croft"), "damaged")

	for controllerVersion, wantPlatforms := range map[string]int{"0.0.5": 2, "0.0.6": 1} {
		current, err := openStore(t, t.TempDir(), executable, controllerVersion).Current()
		require.NoError(t, err)
		assert.Len(t, current, wantPlatforms, "a controller of version %s", controllerVersion)
	}
}

func TestTheOwnAgentIsTheProgramThatStartedEvenIfThatIsReplaced(t *testing.T) {
	executable := filepath.Join(t.TempDir(), "croft")
	testfiles.Write(t, executable, "the running program")
	store := openStore(t, t.TempDir(), executable, "0.1.0")
	require.NoError(t, os.Remove(executable))
	testfiles.Write(t, executable, "the next release")

	path, err := store.Path(launch.Here())
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "the running program", string(content))

	_, err = store.Find("no such checksum")
	assert.ErrorIs(t, err, errors.NotFound)
}

// buildPrograms builds, for this host, a main package of each name in one module. It returns their directory.
func buildPrograms(t *testing.T, names ...string) string {
	dir := t.TempDir()
	testfiles.Write(t, filepath.Join(dir, "go.mod"), "module example.com/m\n")
	for _, name := range names {
		testfiles.Write(t, filepath.Join(dir, name, "main.go"), "package main\nfunc main() { println(`croft-version=0.0.5;`) }")
	}

	build := exec.CommandContext(t.Context(), "go", "build", "-o", "built/", "./...")
	build.Dir = dir
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	require.NoError(t, build.Run())
	return filepath.Join(dir, "built")
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestMachinesGetTheLightAgentOnlyOfTheControllersOwnProgram(t *testing.T) {
	built := buildPrograms(t, "croft", "croft-agent", "embedder")
	prefix := t.TempDir()
	light := filepath.Join(prefix, "lib/croft/here/croft")
	testfiles.Write(t, light, readFile(t, filepath.Join(built, "croft-agent")))

	// One store serves each program in turn, and so has the light agent by the time that the embedder starts.
	storeDir := t.TempDir()
	for _, test := range []struct {
		controller string
		agentAge   time.Duration
		wantAgent  string
	}{
		{controller: "croft", agentAge: -time.Hour, wantAgent: "croft-agent"},
		{controller: "embedder", agentAge: -time.Hour, wantAgent: "embedder"},
		{controller: "croft", agentAge: time.Hour, wantAgent: "croft"},
		{controller: "croft", agentAge: -time.Hour, wantAgent: "croft-agent"},
	} {
		require.NoError(t, os.Chtimes(light, time.Time{}, time.Now().Add(-test.agentAge)))
		executable := filepath.Join(prefix, "bin", test.controller)
		testfiles.Write(t, executable, readFile(t, filepath.Join(built, test.controller)))

		path, err := openStore(t, storeDir, executable, "0.0.5").Path(launch.Here())
		require.NoError(t, err)
		info, err := buildinfo.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "example.com/m/"+test.wantAgent, info.Path)
	}
}

func TestALightAgentThatDoesNotRunIsNotHandedOut(t *testing.T) {
	built := buildPrograms(t, "croft", "croft-agent")
	prefix := t.TempDir()
	executable := filepath.Join(prefix, "bin/croft")
	testfiles.Write(t, executable, readFile(t, filepath.Join(built, "croft")))
	damaged := []byte(readFile(t, filepath.Join(built, "croft-agent")))
	const page = 4096
	clear(damaged[4*page : 64*page]) // This is code of Go's runtime.
	testfiles.Write(t, filepath.Join(prefix, "lib/croft/here/croft"), string(damaged))

	all, err := openStore(t, t.TempDir(), executable, "0.0.5").All()
	require.NoError(t, err)
	require.Len(t, all, 1)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(readFile(t, executable)))), all[0].SHA256)
}

func TestACompressedAgentUnpacksToTheAgent(t *testing.T) {
	executable := filepath.Join(t.TempDir(), "croft")
	testfiles.Write(t, executable, "the running program")
	store := openStore(t, t.TempDir(), executable, "0.1.0")
	current, err := store.Current()
	require.NoError(t, err)

	path, err := store.FindCompressed(current[0].SHA256)
	require.NoError(t, err)
	unpacker, err := gzip.NewReader(strings.NewReader(readFile(t, path)))
	require.NoError(t, err)
	unpacked, err := io.ReadAll(unpacker)
	require.NoError(t, err)
	assert.Equal(t, "the running program", string(unpacked))

	_, err = store.FindCompressed("no such checksum")
	assert.ErrorIs(t, err, errors.NotFound)
}

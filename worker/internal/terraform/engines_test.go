package terraform

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/testfiles"
)

// scriptSayingVersion returns a program that answers "version -json" as an engine does.
func scriptSayingVersion(version string) string {
	return fmt.Sprintf("#!/bin/sh\necho '{\"terraform_version\": %q}'\n", version)
}

// emptyPath makes PATH one empty directory, and returns that.
func emptyPath(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	return dir
}

func enginesWithMirror(t *testing.T, name template.EngineName, mirror parts.Mirror) *Engines {
	return &Engines{
		DownloadDir: t.TempDir(),
		Downloader:  &Downloader{Mirrors: map[template.EngineName]string{name: mirror.URL}, SigningKey: mirror.Key},
	}
}

func TestAnEngineIsDownloadedOnlyWhenNoneWillDo(t *testing.T) {
	tests := []struct {
		onPath string

		// wantReason is part of the reason for the download, or is empty if there is to be none.
		wantReason string
	}{
		{onPath: "", wantReason: "there is no"},
		{onPath: "1.2.0", wantReason: "too old"},
		{onPath: "junk", wantReason: "not an exact version"},
		{onPath: "1.8.0"},
		{onPath: "9.0.0"},
	}
	for _, name := range template.EngineNames() {
		mirror := parts.ServeEngine(t, string(name), name.Tested(), scriptSayingVersion(name.Tested()))
		for _, test := range tests {
			t.Run(string(name)+" "+test.onPath, func(t *testing.T) {
				pathDir := emptyPath(t)
				if test.onPath != "" {
					testfiles.WriteExecutable(t, filepath.Join(pathDir, string(name)), scriptSayingVersion(test.onPath))
				}
				engines := enginesWithMirror(t, name, mirror)
				var logged string
				logf := func(format string, args ...any) { logged = fmt.Sprintf(format, args...) }

				program, err := engines.Get(t.Context(), template.Engine{Name: name}, logf)

				require.NoError(t, err)
				version, err := engines.versions.versionOf(t.Context(), program.Path)
				require.NoError(t, err)
				assert.Equal(t, version, program.Version)
				if test.wantReason == "" {
					assert.Equal(t, test.onPath, version)
					assert.Empty(t, logged)
				} else {
					assert.Equal(t, name.Tested(), version)
					assert.Contains(t, logged, test.wantReason)
				}
			})
		}
	}
}

func TestAVersionThatOneTemplatePinsIsNotTheDefaultOfOthers(t *testing.T) {
	anyVersion := template.Engine{Name: template.Tofu}
	pinned := template.Engine{Name: template.Tofu, Version: "1.9.0"}
	tested := template.Engine{Name: template.Tofu, Version: template.Tofu.Tested()}
	engines := &Engines{DownloadDir: "/engines", Downloader: &Downloader{}}

	assert.True(t, engines.suits(engines.downloadedProgram(pinned), pinned))
	assert.True(t, engines.suits(engines.downloadedProgram(tested), anyVersion))
	assert.False(t, engines.suits(engines.downloadedProgram(tested), pinned))
	assert.False(t, engines.suits(engines.downloadedProgram(pinned), anyVersion))

	engines.Downloader = nil
	assert.True(t, engines.suits(engines.downloadedProgram(pinned), anyVersion), "no other can be had")
}

func TestADownloadThatWasTamperedWithIsNotInstalled(t *testing.T) {
	emptyPath(t)
	for wantError, tamper := range map[string]func(*parts.Mirror){
		"does not have the checksum": func(m *parts.Mirror) { m.Zip.Data = m.Zip.Data[1:] },
		"signature of its checksums": func(m *parts.Mirror) { m.Checksums.Data[0]++ },
		"unknown entity":             func(m *parts.Mirror) { m.Key = nil },
		"404":                        func(m *parts.Mirror) { m.URL += "/elsewhere" },
	} {
		mirror := parts.ServeEngine(t, "tofu", "1.9.0", scriptSayingVersion("1.9.0"))
		tamper(&mirror)
		engines := enginesWithMirror(t, template.Tofu, mirror)

		_, err := engines.Get(t.Context(), template.Engine{Name: template.Tofu, Version: "1.9.0"}, t.Logf)

		assert.ErrorContains(t, err, wantError)
		assert.Empty(t, engines.Installed(t.Context()))
	}
}

func TestTheBuiltInKeysAreThoseOfThePublishers(t *testing.T) {
	for name, fingerprint := range map[template.EngineName]string{
		template.Tofu:      "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80",
		template.Terraform: "C874011F0AB405110D02105534365D9472D7468F",
	} {
		keys, err := new(Downloader).trustedKeys(name)
		require.NoError(t, err)
		require.Len(t, keys, 1)
		assert.Equal(t, fingerprint, fmt.Sprintf("%X", keys[0].PrimaryKey.Fingerprint))
	}
}

func TestEnginesThatNoJobUsesArePrunedIfTheyCanBeDownloadedAgain(t *testing.T) {
	emptyPath(t)
	used := template.Engine{Name: template.Tofu, Version: "1.9.0"}
	unused := template.Engine{Name: template.Terraform, Version: "1.8.0"}
	tests := []struct {
		downloader *Downloader
		wantLeft   []template.Engine
	}{
		{downloader: &Downloader{}, wantLeft: []template.Engine{used}},
		{downloader: nil, wantLeft: []template.Engine{used, unused}},
	}
	for _, test := range tests {
		engines := &Engines{DownloadDir: t.TempDir(), Downloader: test.downloader}
		for _, engine := range []template.Engine{used, unused} {
			path := engines.downloadedProgram(engine).Path
			testfiles.WriteExecutable(t, path, "")
			makeUnused(t, filepath.Dir(path))
		}

		_, err := engines.Get(t.Context(), used, t.Logf)

		require.NoError(t, err)
		var left []template.Engine
		for _, program := range engines.Installed(t.Context()) {
			left = append(left, program.Engine)
		}
		assert.Equal(t, test.wantLeft, left)
	}
}

func TestPruningLeavesWhatIsNoEngine(t *testing.T) {
	engines := &Engines{DownloadDir: t.TempDir(), Downloader: &Downloader{}}
	for name, stays := range map[string]bool{
		"tofu/1.9.0.zip":  false,
		"tofu/1.9.0.lock": true,
		"tofu/notes":      true,
		"search/1.9.0":    true,
	} {
		path := filepath.Join(engines.DownloadDir, name)
		testfiles.Write(t, path, "")
		makeUnused(t, path)

		engines.prune(t.Logf)

		_, err := os.Stat(path)
		assert.Equal(t, stays, err == nil, name)
	}
}

package jobs_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// packedMirror returns a mirror whose provider is zipped, so that an init has to unpack it into the cache.
func packedMirror(t *testing.T) string {
	parts.Need(t, "providers")
	mirror, err := parts.Providers()
	require.NoError(t, err)

	// An unpacked provider is in PROVIDER/VERSION/PLATFORM.
	platform := runtime.GOOS + "_" + runtime.GOARCH
	providerDir := filepath.Join("registry.terraform.io", "hashicorp", "random")
	programs, err := filepath.Glob(filepath.Join(mirror, providerDir, "*", platform, "terraform-provider-*"))
	require.NoError(t, err)
	if len(programs) == 0 {
		// The installed mirror is packed already.
		return mirror
	}
	program := programs[0]
	platformDir := filepath.Dir(program)
	version := filepath.Base(filepath.Dir(platformDir))

	packed := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(packed, providerDir), 0o755))
	zipName := fmt.Sprintf("terraform-provider-random_%s_%s.zip", version, platform)
	zipProgram(t, program, filepath.Join(packed, providerDir, zipName))
	return packed
}

// zipProgram writes a zip file whose only entry is an executable program.
func zipProgram(t *testing.T, program, zipPath string) {
	content, err := os.ReadFile(program)
	require.NoError(t, err)
	file, err := os.Create(zipPath)
	require.NoError(t, err)

	header := &zip.FileHeader{Name: filepath.Base(program)}
	header.SetMode(0o755)
	writer := zip.NewWriter(file)
	entry, err := writer.CreateHeader(header)
	require.NoError(t, err)
	_, err = entry.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	require.NoError(t, file.Close())
}

package launch_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/launch"
)

func TestUnameIsTranslatedToGosNames(t *testing.T) {
	archesByHardware := map[string]string{
		"x86_64":  "amd64",
		"aarch64": "arm64",
		"arm64":   "arm64",
		"armv7l":  "arm",
		"i386":    "386",
		"i686":    "386",
		"x86":     "x86",
		"mips":    "mips",
		"riscv64": "riscv64",
	}
	for hardware, arch := range archesByHardware {
		assert.Equal(t, launch.Platform{OS: "linux", Arch: arch}, launch.ParseUname("Linux", hardware))
	}
}

func TestHereIsThePlatformOfThisProgram(t *testing.T) {
	assert.Equal(t, runtime.GOOS+"/"+runtime.GOARCH, launch.Here().String())
}

func TestAControllerServesOnlyThePlatformsOfItsBinaries(t *testing.T) {
	linuxOnAMD := launch.Platform{OS: "linux", Arch: "amd64"}
	controller := launch.Controller{Binaries: []launch.Binary{{Platform: linuxOnAMD}}}

	assert.NoError(t, controller.Serves(linuxOnAMD))
	assert.NoError(t, controller.Serves(launch.Platform{Arch: "amd64"}))
	assert.ErrorContains(t, controller.Serves(launch.Platform{OS: "darwin", Arch: "amd64"}), "for darwin/amd64; add")
	assert.ErrorContains(t, controller.Serves(launch.Platform{Arch: "arm64"}), "no agent for arm64; add")
}

package binaries

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/release"
)

// platformPattern matches OS/ARCH. Both become names of directories in the store.
var platformPattern = text.Pattern(`^[a-z0-9]+/[a-z0-9]+$`)

// inspect finds the version, the platform and the checksum of a binary, without running it. It
// refuses a binary that could not be an agent on other hosts.
func inspect(content []byte) (launch.Binary, error) {
	info, err := buildinfo.Read(bytes.NewReader(content))
	version := release.VersionOf(content)
	if err != nil || version == "" {
		return launch.Binary{}, errors.New("it is not a croft binary")
	}
	buildSettings := map[string]string{}
	for _, setting := range info.Settings {
		buildSettings[setting.Key] = setting.Value
	}

	platform := launch.Platform{OS: buildSettings["GOOS"], Arch: buildSettings["GOARCH"]}
	if !platformPattern().MatchString(platform.String()) {
		return launch.Binary{}, errors.New("it does not say which system it is for")
	}
	isStatic := buildSettings["CGO_ENABLED"] == "0" || strings.Contains(buildSettings["-ldflags"], "-static")
	if platform.OS == "linux" && !isStatic {
		return launch.Binary{}, errors.New(
			"it needs the libraries of the host that built it; build it with CGO_ENABLED=0")
	}

	sum := sha256.Sum256(content)
	return launch.Binary{Platform: platform, Version: version, SHA256: hex.EncodeToString(sum[:])}, nil
}

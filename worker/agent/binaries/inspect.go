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
)

// versionMark can be found in a binary that cannot be run here.
const versionMark = "croft-version=0.2.0;"

var markPattern = text.Pattern(`croft-version=([0-9][0-9A-Za-z.+-]{0,63});`)

// Version returns that of this program: of the client, the controller and the agents alike.
func Version() string {
	return markPattern().FindStringSubmatch(versionMark)[1]
}

// inspect says what a file is, without running it.
func inspect(content []byte) (launch.Binary, error) {
	info, err := buildinfo.Read(bytes.NewReader(content))
	mark := markPattern().FindSubmatch(content)
	if err != nil || mark == nil {
		return launch.Binary{}, errors.New("it is not a croft binary")
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	sum := sha256.Sum256(content)
	b := launch.Binary{Platform: launch.Platform{OS: settings["GOOS"], Arch: settings["GOARCH"]}, Version: string(mark[1]), SHA256: hex.EncodeToString(sum[:])}
	switch {
	case !platformPattern().MatchString(b.String()):
		return b, errors.New("it does not say which system it is for")
	case b.OS == "linux" && settings["CGO_ENABLED"] != "0" && !strings.Contains(settings["-ldflags"], "-static"):
		return b, errors.New("it needs the libraries of the host that built it; build it with CGO_ENABLED=0")
	}
	return b, nil
}

var platformPattern = text.Pattern(`^[a-z0-9]+/[a-z0-9]+$`)

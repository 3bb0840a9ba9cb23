// Package release says which version of Croft a program is, and what it was built from.
// Begin with Version.
package release

import "github.com/croftworks/croft/core/text"

// versionMark has the version of this program. It is written so that versionMarkPattern can find it
// among the bytes of a binary, which may be for another platform and so cannot be run.
const versionMark = "croft-version=0.2.0;"

var versionMarkPattern = text.Pattern(`croft-version=([0-9][0-9A-Za-z.+-]{0,63});`)

// Version returns the version of this program: of the client, the controller and the agents alike.
func Version() string {
	return VersionOf([]byte(versionMark))
}

// VersionOf returns the version of a binary, or "" if that is not one of Croft's.
func VersionOf(binary []byte) string {
	mark := versionMarkPattern().FindSubmatch(binary)
	if mark == nil {
		return ""
	}
	return string(mark[1])
}

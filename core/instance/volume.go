package instance

import "strings"

// VolumeID names a volume. Croft chooses it, and it is fit to be the name of a file.
type VolumeID string

const volumePrefix = "croft-volume-"

// NewVolumeID returns an id that no volume has had.
func NewVolumeID() VolumeID {
	return VolumeID(volumePrefix + NewToken())
}

// Valid reports whether the id has the form that NewVolumeID gives.
func (id VolumeID) Valid() bool {
	token, hasPrefix := strings.CutPrefix(string(id), volumePrefix)
	return hasPrefix && Token(token).Valid()
}

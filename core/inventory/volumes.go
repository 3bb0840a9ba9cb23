package inventory

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

const maxVolumes = 16

// A Volume is a directory of a pool's machines that outlives them. Its JSON goes into a Definition.
type Volume struct {
	Path  string      `json:"path"`
	Scope VolumeScope `json:"scope"`
}

// A VolumeScope says which machines share a volume, and how long it lasts.
type VolumeScope string

const (
	// PoolScope is one volume for all of a pool's machines, which lasts as long as the pool declares it.
	PoolScope VolumeScope = "pool"
	// ClaimScope is one volume for each claim, which lasts as long as the claim does.
	ClaimScope VolumeScope = "claim"
)

// Set implements option.Value.
func (s *VolumeScope) Set(typed string) error {
	return option.SetChoice(s, typed, PoolScope, ClaimScope)
}

// String implements option.Value.
func (s VolumeScope) String() string { return string(s) }

// systemPaths are what no volume may hide, or be inside.
var systemPaths = []string{"/proc", "/sys", "/dev", "/run", "/.croft", launch.AgentDir}

// CheckVolumePath refuses a place at which no volume can be mounted.
func CheckVolumePath(typed string) error {
	const maxLength = 200
	if !path.IsAbs(typed) || !text.IsLine(typed) || len(typed) > maxLength || strings.ContainsAny(typed, ",:") {
		return errors.Errorf("%q is no place for a volume; give one absolute path on the machine, such as /cache", text.Line(typed))
	}
	inside := strings.TrimSuffix(path.Clean(typed), "/") + "/"
	for _, system := range systemPaths {
		if strings.HasPrefix(inside, system+"/") || strings.HasPrefix(system+"/", inside) {
			return errors.Errorf("a volume cannot be at %s, since the machine needs %s as it is", typed, system)
		}
	}
	return nil
}

// normalizeVolumes cleans the paths of volumes and sorts them, in place. So each comes after any that it is inside.
func normalizeVolumes(volumes []Volume) error {
	if len(volumes) > maxVolumes {
		return errors.Errorf("a pool has at most %d volumes", maxVolumes)
	}
	for i := range volumes {
		if err := CheckVolumePath(volumes[i].Path); err != nil {
			return err
		}
		volumes[i].Path = path.Clean(volumes[i].Path)
	}
	slices.SortFunc(volumes, func(a, b Volume) int { return cmp.Compare(a.Path, b.Path) })
	for i := 1; i < len(volumes); i++ {
		if volumes[i].Path == volumes[i-1].Path {
			return errors.Errorf("volumes has %s twice", volumes[i].Path)
		}
	}
	return nil
}

// VolumePaths returns where the kind's machines have volumes.
func (k *Kind) VolumePaths() []string {
	paths := make([]string, len(k.Volumes))
	for i, volume := range k.Volumes {
		paths[i] = volume.Path
	}
	return paths
}

// VolumePathsOf returns where the kind's machines have volumes of one scope.
func (k *Kind) VolumePathsOf(scope VolumeScope) []string {
	var paths []string
	for _, volume := range k.Volumes {
		if volume.Scope == scope {
			paths = append(paths, volume.Path)
		}
	}
	return paths
}

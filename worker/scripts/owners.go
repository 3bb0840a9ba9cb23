package scripts

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/internal/account"
)

// A machine's files are written before setup, which may be what adds their owners. So they change hands after it.

// unchangedID tells chown to leave the owner, or the group, as it is.
const unchangedID = -1

// ownersByPath has the user who is to get each file, and each directory that was made for one.
type ownersByPath map[string]string

// add notes the owner of a file that is about to be written.
func (o ownersByPath) add(destination, owner string) {
	o[destination] = owner
	for dir := filepath.Dir(destination); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return
		}
		o[dir] = owner
	}
}

// SetOwners gives the machine's files to their owners, and the volumes of its claim to its user. It does so only once
// on a machine, since they are those users' to change from then on.
func (h *Host) SetOwners(kit work.Kit) error {
	if _, err := os.Stat(h.handedOverMarker()); err == nil {
		return nil
	}
	owners, err := h.readOwners()
	if err != nil {
		return err
	}
	if len(owners) == 0 && kit.User == "" {
		return nil
	}

	volumes := usersVolumes(kit.UsersVolumes)
	for path, owner := range owners {
		if err := volumes.giveTo(owner, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return errors.Annotatef(withoutPath(err), "cannot give %s to its owner", path)
		}
	}

	for _, path := range kit.UsersVolumes {
		if err := giveVolumeTo(kit.User, path); err != nil {
			return errors.Annotatef(withoutPath(err), "cannot give the volume %s to its user", path)
		}
	}

	// A run says what is wrong with its user, so this is only tried.
	_ = h.GrantAccess(kit.User, kit.Files)

	if err := h.MakeDirs(); err != nil {
		return err
	}
	return errors.Trace(os.WriteFile(h.handedOverMarker(), nil, 0o600))
}

func giveTo(owner, path string) error {
	found, err := account.LookUp(owner)
	if err != nil {
		return err
	}
	return found.Give(path)
}

// readOwners returns what WriteFiles has noted in its marker. That is empty if no file has an owner.
func (h *Host) readOwners() (ownersByPath, error) {
	encoded, err := os.ReadFile(h.filesPlacedMarker())
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(encoded) == 0) {
		return ownersByPath{}, nil
	}
	if err != nil {
		return nil, errors.Trace(err)
	}

	var owners ownersByPath
	err = json.Unmarshal(encoded, &owners)
	return owners, errors.Trace(err)
}

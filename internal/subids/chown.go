package subids

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"

	"github.com/juju/errors"
)

// A File is a path, with what only the root of a namespace can give it.
type File struct {
	// Path has bytes and not text, since the name of a file need not be UTF-8.
	Path []byte `json:"path"`

	UID int `json:"uid"`
	GID int `json:"gid"`

	// Capabilities is the attribute security.capability, if the file has one.
	Capabilities []byte `json:"capabilities,omitempty"`
}

// Chown gives files their owners within the range. croft is the program that does that, with [RunChown].
func (r Range) Chown(ctx context.Context, croft string, files []File) error {
	input, err := json.Marshal(files)
	if err != nil {
		return errors.Trace(err)
	}
	return r.Run(ctx, input, croft, "agent", "chown")
}

// RunChown is the command "croft agent chown".
func RunChown(input io.Reader) error {
	var files []File
	if err := json.NewDecoder(input).Decode(&files); err != nil {
		return errors.Annotate(err, "the input does not list files")
	}
	for _, file := range files {
		if err := file.apply(); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

func (f File) apply() error {
	path := string(f.Path)
	before, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if err := os.Lchown(path, f.UID, f.GID); err != nil {
		return err
	}
	if before.Mode().Type() == fs.ModeSymlink {
		return nil
	}

	// A change of owner clears the set-id bits and the capabilities, so those are set afterwards.
	if err := os.Chmod(path, before.Mode()); err != nil {
		return err
	}
	if f.Capabilities == nil {
		return nil
	}
	return setCapabilities(path, f.Capabilities)
}

// Reclaim gives all the files of a tree back to the user. It follows no link.
func (r Range) Reclaim(ctx context.Context, root string) error {
	return r.Run(ctx, nil, "chown", "-hR", "0:0", "--", root)
}

package image

import (
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/juju/errors"
)

// WriteEmpty writes an OCI layout to dir, whose one image has no files. It lets "croft doctor" test
// a start from an image without a network.
func WriteEmpty(dir string) error {
	written, err := layout.Write(dir, empty.Index)
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(written.AppendImage(empty.Image))
}

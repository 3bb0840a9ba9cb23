package image

import (
	"bytes"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/juju/errors"
)

// readConfig returns an image's config with its digest, and refuses an image for another platform.
// The config has the digests of the image's layers, so its own digest identifies the whole image.
func readConfig(img v1.Image) (*v1.ConfigFile, v1.Hash, error) {
	// The library computes this digest from the config's content.
	digest, err := img.ConfigName()
	if err != nil {
		return nil, v1.Hash{}, err
	}
	config, err := img.ConfigFile()
	if err != nil {
		return nil, v1.Hash{}, err
	}
	if err := checkPlatform(config); err != nil {
		return nil, v1.Hash{}, err
	}
	return config, digest, nil
}

// checkPlatform refuses an image for another platform. What the config does not say is taken to
// fit.
func checkPlatform(config *v1.ConfigFile) error {
	systemFits := config.OS == "" || config.OS == hostPlatform.OS
	archFits := config.Architecture == "" || config.Architecture == hostPlatform.Architecture
	if systemFits && archFits {
		return nil
	}
	return permanent(errors.Errorf("it is for %s/%s, and the host is %s", config.OS, config.Architecture, hostPlatform))
}

// checkDigest refuses content that does not have the wanted digest. The subject names the content.
func checkDigest(subject string, content []byte, want v1.Hash) error {
	got, _, err := v1.SHA256(bytes.NewReader(content))
	if err != nil {
		return errors.Trace(err)
	}
	if got != want {
		return errors.Errorf("%s is damaged: it does not have the digest %s", subject, want)
	}
	return nil
}

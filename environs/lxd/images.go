package lxd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/canonical/lxd/shared/api"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
)

const (
	defaultBase = "ubuntu@24.04"

	// releasedStream is the default of the model config image-stream.
	releasedStream = "released"

	// streamPlaceholder, in the URL of an image server, stands for the image stream.
	streamPlaceholder = "{stream}"

	// Canonical's image servers, for Ubuntu and for all other systems.
	ubuntuImageServer = "https://cloud-images.ubuntu.com/" + streamPlaceholder
	otherImageServer  = "https://images.lxd.canonical.com"
)

var fingerprintPattern = text.Pattern(`^[0-9a-f]{12,64}$`)

// An imageChoice says where the image of a start comes from.
type imageChoice struct {
	source api.InstanceSource

	// note tells the user if the model's image stream had no effect on the choice.
	note string
}

// An aliasResolver returns the fingerprint of the image that an alias names in LXD's own store,
// or "" if the store has no such alias.
type aliasResolver func(alias string) (fingerprint string, err error)

// resolveAlias is the aliasResolver of a server.
func (c connection) resolveAlias(alias string) (string, error) {
	entry, _, err := c.GetImageAlias(alias)
	if isNotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", classify(err)
	}
	return entry.Target, nil
}

// chooseImage finds the image for a start's base. It takes the first of these that applies:
//
//  1. the alias BASE/STREAM in LXD's own store, for any stream but the default;
//  2. the alias BASE there;
//  3. the image there whose fingerprint is BASE, unless the cloud names an image server;
//  4. an image from an image server.
func chooseImage(params launch.Params, options machineOptions, resolveAlias aliasResolver) (imageChoice, error) {
	base := cmp.Or(params.Base, defaultBase)
	stream := cmp.Or(params.ImageStream, releasedStream)

	var streamIgnoredNote string
	if stream != releasedStream {
		fingerprint, err := resolveAlias(base + "/" + stream)
		if err != nil {
			return imageChoice{}, err
		}
		if fingerprint != "" {
			return imageChoice{source: storedImage(fingerprint)}, nil
		}
		streamIgnoredNote = fmt.Sprintf("image-stream=%s has no effect on the image %s", stream, base)
	}

	fingerprint, err := resolveAlias(base)
	if err != nil {
		return imageChoice{}, err
	}
	if fingerprint != "" {
		return imageChoice{source: storedImage(fingerprint), note: streamIgnoredNote}, nil
	}
	if options.imageServer == "" && fingerprintPattern().MatchString(base) {
		return imageChoice{source: storedImage(base), note: streamIgnoredNote}, nil
	}

	source := remoteImage(base, options)
	if !strings.Contains(source.Server, streamPlaceholder) {
		return imageChoice{source: source, note: streamIgnoredNote}, nil
	}
	// Image servers say "releases" where Croft says "released".
	streamOnServer := strings.Replace(stream, releasedStream, "releases", 1)
	source.Server = strings.ReplaceAll(source.Server, streamPlaceholder, streamOnServer)
	return imageChoice{source: source}, nil
}

// storedImage is the source for an image in LXD's own store.
func storedImage(fingerprint string) api.InstanceSource {
	return api.InstanceSource{Type: api.SourceTypeImage, Fingerprint: fingerprint}
}

// remoteImage is the source for a base on an image server. The server's URL may still have a
// streamPlaceholder.
func remoteImage(base string, options machineOptions) api.InstanceSource {
	source := api.InstanceSource{
		Type:     api.SourceTypeImage,
		Mode:     "pull",
		Protocol: options.imageProtocol,
		Server:   cmp.Or(options.imageServer, otherImageServer),
		Alias:    strings.Replace(base, "@", "/", 1),
	}
	// Ubuntu's own server names an image by its version alone.
	if version, isUbuntu := strings.CutPrefix(base, "ubuntu@"); isUbuntu && options.imageServer == "" {
		source.Server = ubuntuImageServer
		source.Alias = version
	}
	return source
}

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
	released    = "released"
	streamField = "{stream}"

	ubuntuServer = "https://cloud-images.ubuntu.com/" + streamField
	otherServer  = "https://images.lxd.canonical.com"
)

var fingerprint = text.Pattern(`^[0-9a-f]{12,64}$`)

// source returns where the image of a start comes from: LXD's own store if that has the
// base, and otherwise an image server. The note says if the stream had no say in it.
func (c connection) source(params launch.Params, o options) (source api.InstanceSource, note string, err error) {
	base, stream := cmp.Or(params.Base, defaultBase), cmp.Or(params.ImageStream, released)
	aliases := []string{base}
	if stream != released {
		aliases = []string{base + "/" + stream, base}
		note = fmt.Sprintf("image-stream=%s has no effect on the image %s", stream, base)
	}
	for _, alias := range aliases {
		found, _, err := c.GetImageAlias(alias)
		if err == nil {
			if alias != base {
				note = ""
			}
			return api.InstanceSource{Type: api.SourceTypeImage, Fingerprint: found.Target}, note, nil
		}
		if !notFound(err) {
			return source, "", classify(err)
		}
	}
	if fingerprint().MatchString(base) && o.imageServer == "" {
		return api.InstanceSource{Type: api.SourceTypeImage, Fingerprint: base}, note, nil
	}

	server, alias := cmp.Or(o.imageServer, otherServer), strings.Replace(base, "@", "/", 1)
	if version, ok := strings.CutPrefix(base, "ubuntu@"); ok && o.imageServer == "" {
		server, alias = ubuntuServer, version
	}
	if strings.Contains(server, streamField) {
		// Image servers call the stream of what is released "releases".
		server, note = strings.ReplaceAll(server, streamField, strings.Replace(stream, released, "releases", 1)), ""
	}
	return api.InstanceSource{Type: api.SourceTypeImage, Mode: "pull", Server: server, Protocol: o.imageProtocol, Alias: alias}, note, nil
}

package lxd

import (
	"errors"
	"testing"

	"github.com/canonical/lxd/shared/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/launch"
)

func TestAnImageComesFromTheStoreOrElseFromAServer(t *testing.T) {
	aliases := map[string]string{"small": "aaaa", "small/daily": "bbbb", "plain": "cccc"}
	resolveAlias := func(alias string) (string, error) { return aliases[alias], nil }
	stored := func(fingerprint string) api.InstanceSource {
		return api.InstanceSource{Type: "image", Fingerprint: fingerprint}
	}
	pulled := func(server, alias string) api.InstanceSource {
		return api.InstanceSource{Type: "image", Mode: "pull", Protocol: "simplestreams", Server: server, Alias: alias}
	}
	const own = "https://images.example.com"

	for _, test := range []struct {
		base, stream, imageServer string
		want                      api.InstanceSource
		streamIgnored             bool
	}{
		{base: "small", stream: "released", want: stored("aaaa")},
		{base: "small", stream: "daily", want: stored("bbbb")},
		{base: "plain", stream: "daily", want: stored("cccc"), streamIgnored: true},
		{base: "0123456789ab", want: stored("0123456789ab")},
		{base: "0123456789ab", stream: "daily", want: stored("0123456789ab"), streamIgnored: true},
		{base: "0123456789a", want: pulled("https://images.lxd.canonical.com", "0123456789a")},
		{base: "0123456789ab", imageServer: own, want: pulled(own, "0123456789ab")},
		{want: pulled("https://cloud-images.ubuntu.com/releases", "24.04")},
		{base: "ubuntu@22.04", stream: "daily", want: pulled("https://cloud-images.ubuntu.com/daily", "22.04")},
		{base: "debian@12", want: pulled("https://images.lxd.canonical.com", "debian/12")},
		{base: "ubuntu@24.04", stream: "daily", imageServer: own, want: pulled(own, "ubuntu/24.04"), streamIgnored: true},
		{base: "debian@12", stream: "daily", imageServer: own + "/{stream}", want: pulled(own+"/daily", "debian/12")},
	} {
		params := launch.Params{Base: test.base, ImageStream: test.stream}
		options := machineOptions{imageServer: test.imageServer, imageProtocol: "simplestreams"}
		got, err := chooseImage(params, options, resolveAlias)
		require.NoError(t, err)

		want := imageChoice{source: test.want}
		if test.streamIgnored {
			want.note = "image-stream=daily has no effect on the image " + test.base
		}
		assert.Equal(t, want, got, "%s, %s", test.base, test.stream)
	}
}

func TestAStoreThatCannotBeReadIsNotTakenForAnEmptyOne(t *testing.T) {
	failure := errors.New("the database is locked")
	for _, stream := range []string{"released", "daily"} {
		_, err := chooseImage(launch.Params{ImageStream: stream}, machineOptions{}, func(string) (string, error) {
			return "", failure
		})
		assert.ErrorIs(t, err, failure)
	}
}

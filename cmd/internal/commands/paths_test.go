package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/model"
)

func TestOnlyABaseThatNamesALocalFileIsResolved(t *testing.T) {
	for base, want := range map[string]string{
		"":                     "",
		"debian:12":            "debian:12",
		"library/debian":       "library/debian",
		"./rootfs":             "/fleet/dir/rootfs",
		"../rootfs":            "/fleet/rootfs",
		"oci:image":            "oci:/fleet/dir/image",
		"oci:/image":           "oci:/image",
		"oci:~/image":          "oci:~/image",
		"oci:":                 "oci:",
		"docker-archive:a.tar": "docker-archive:/fleet/dir/a.tar",
	} {
		assert.Equal(t, want, resolveBase(base, "/fleet/dir"))
	}
}

func TestOnlyTheDefaultBaseIsAPathInConfig(t *testing.T) {
	values := map[string]string{"default-base": "./rootfs", "other": "./rootfs"}

	resolveConfigPaths(values, "/dir")

	assert.Equal(t, map[string]string{"default-base": "/dir/rootfs", "other": "./rootfs"}, values)
}

func TestOnlySettingsThatNameFilesAreResolved(t *testing.T) {
	tests := []struct {
		cloudType      model.CloudType
		settings, want model.Settings
	}{
		{cloudType: "plugin", settings: model.Settings{"program": "./lab"}, want: model.Settings{"program": "/dir/lab"}},
		{cloudType: "plugin", settings: model.Settings{"program": "lab"}, want: model.Settings{"program": "lab"}},
		{cloudType: "unknown", settings: model.Settings{"program": "bin/lab"}, want: model.Settings{"program": "bin/lab"}},
		{
			cloudType: "ssh",
			settings:  model.Settings{"key-file": "key", "known-hosts": "", "hosts": "a/b"},
			want:      model.Settings{"key-file": "/dir/key", "known-hosts": "", "hosts": "a/b"},
		},
	}
	for _, test := range tests {
		newTestSession(nil).resolveCloudPaths(test.cloudType, test.settings, "/dir")
		assert.Equal(t, test.want, test.settings)
	}
}

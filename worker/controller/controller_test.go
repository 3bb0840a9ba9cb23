package controller

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/simcloud"
)

// newConfig returns the config of a controller on a free port of loopback, with a simulated cloud.
func newConfig(t *testing.T) Config {
	return Config{
		Dir:          Dir(filepath.Join(t.TempDir(), "controller")),
		InstancesDir: t.TempDir(),
		Network:      Network{Listen: "127.0.0.1:0"},
		AdminSecret:  "the-admins-secret",
		Providers:    environs.Providers{simcloud.Provider{Cloud: simcloud.New(simcloud.Config{})}},
		LocalCloud:   func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud, Type: simcloud.Type} },
		Executable:   "/bin/sh",
		Version:      "1.0.0",
		Log:          io.Discard,
	}
}

func start(t *testing.T, config Config) *Controller {
	c, err := Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, worker.Stop(c)) })
	return c
}

// askUUID asks a controller for its UUID, through its API.
func askUUID(t *testing.T, c *Controller) string {
	client := api.NewClient(c.AdminLogin())
	defer client.Close()
	response, err := client.GetController(t.Context(), &croftv1.GetControllerRequest{})
	require.NoError(t, err)
	return response.GetUuid()
}

func TestAControllerComesBackWithItsPortAndItsIdentity(t *testing.T) {
	config := newConfig(t)
	first := start(t, config)
	uuid := askUUID(t, first)
	require.NoError(t, worker.Stop(first))

	second := start(t, config)
	assert.Equal(t, first.AdminLogin(), second.AdminLogin())
	assert.Equal(t, uuid, askUUID(t, second))
}

func TestAStartOnAPortInUseChangesNothing(t *testing.T) {
	running := start(t, newConfig(t))
	config := newConfig(t)
	config.Network.Listen = running.network.Listen

	_, err := Start(t.Context(), config)
	require.ErrorContains(t, err, "the port is in use; choose another with --listen")
	assert.NoDirExists(t, string(config.Dir))
}

func TestTheMetricsListenerNeedsNoToken(t *testing.T) {
	config := newConfig(t)
	config.Network.Metrics = "127.0.0.1:0"
	c := start(t, config)
	askUUID(t, c) // Once the API answers, the lease is held.

	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for path, want := range map[string]string{
		"/healthz": "ok\n",
		"/readyz":  "ok\n",
		"/metrics": "\ncroft_ready 1\n",
	} {
		response, err := client.Get("http://" + c.network.Metrics + path)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(body), want)
	}
}

func TestOnlyAWholeBackupIsRestored(t *testing.T) {
	original := start(t, newConfig(t))
	uuid := askUUID(t, original)
	var buffer bytes.Buffer
	require.NoError(t, original.writeBackup(t.Context(), &buffer))
	require.NoError(t, worker.Stop(original))
	backup := buffer.Bytes()

	backupPath := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.WriteFile(backupPath, backup, 0o600))
	assert.True(t, IsBackup(backupPath))
	assert.False(t, IsBackup(original.config.Dir.path(sqliteFile)))

	var incomplete bytes.Buffer
	require.NoError(t, writeArchive(&incomplete, []string{original.config.Dir.path(keyFile)}))
	config := newConfig(t)
	for _, damaged := range [][]byte{nil, backup[:len(backup)/2], backup[:len(backup)-1], incomplete.Bytes()} {
		err := config.Dir.Restore(t.Context(), bytes.NewReader(damaged), "")
		require.ErrorContains(t, err, "it is damaged, or no backup of Croft's")
		require.NoDirExists(t, string(config.Dir))
	}

	require.NoError(t, config.Dir.Restore(t.Context(), bytes.NewReader(backup), ""))
	err := config.Dir.Restore(t.Context(), bytes.NewReader(backup), "")
	require.ErrorContains(t, err, "has a controller already")
	assert.Equal(t, uuid, askUUID(t, start(t, config)))
}

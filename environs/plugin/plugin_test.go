package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// A scriptPlugin is an environ whose program is a shell script. The script runs in dir.
type scriptPlugin struct {
	*environ
	dir string
	log *loggo.TestWriter
}

func openScript(t *testing.T, script string) scriptPlugin {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "my plugin")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\ncd \"$(dirname \"$0\")\"\n"+script), 0o700))
	log := &loggo.TestWriter{}
	loggers := loggo.NewContext(loggo.DEBUG)
	require.NoError(t, loggers.AddWriter("test", log))

	opened, err := Provider{}.Open(environs.OpenParams{
		Config: environs.Config{
			Settings: model.Settings{"program": path, "zones": "a,b", "idempotent": "true", "region": "$(north)"},
			Secrets:  model.Secrets{"API_KEY": "hunter2"},
		},
		Owner:  instance.Tags{instance.TagController: "c", instance.TagModel: "m"},
		Logger: loggers.GetLogger("plugin"),
	})
	require.NoError(t, err)
	return scriptPlugin{environ: opened.(*environ), dir: dir, log: log}
}

func (p scriptPlugin) readFile(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(t, err)
	return string(data)
}

func TestZonesAndIdempotenceComeFromTheSettings(t *testing.T) {
	plugin := openScript(t, "exit 1")
	zones, err := plugin.Zones(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, zones)
	assert.True(t, plugin.HonoursTokens())

	require.NoError(t, plugin.SetConfig(environs.Config{}))
	assert.False(t, plugin.HonoursTokens())

	for name, value := range map[string]string{"zones": "a,,b", "idempotent": "perhaps"} {
		err := plugin.SetConfig(environs.Config{Settings: model.Settings{name: value}})
		assert.ErrorContains(t, err, "bad setting "+name)
	}
}

func TestStartSpeaksTheProtocol(t *testing.T) {
	plugin := openScript(t, `cat >"$1-$API_KEY"; echo '{"id": 42, "zone": "b", "addresses": ["192.0.2.7"], "new": true}'`)
	params := launch.Params{
		Machine:      "7",
		Name:         "web-7",
		Pool:         "web",
		Token:        "t",
		Tags:         instance.Tags{"k": "v"},
		Zone:         "a",
		InstanceType: "big",
		Constraints:  constraints.Value{Mem: 2 * constraints.GiB},
		Base:         "debian",
		ImageStream:  "daily",
	}

	started, err := plugin.StartInstance(t.Context(), params)
	require.NoError(t, err)
	assert.Equal(t, instance.Instance{ID: "42", Zone: "b", Addresses: []string{"192.0.2.7"}}, started)

	userData, err := json.Marshal(params.Agent.UserData())
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(`{
		"protocol": 1, "controller": "c", "model": "m", "settings": {"region": "$(north)"},
		"machine": "7", "name": "web-7", "pool": "web", "token": "t", "tags": {"k": "v"}, "zone": "a",
		"constraints": {"arch": null, "cores": null, "mem_mib": 2048, "root_disk_mib": null, "instance_type": "big"},
		"base": "debian", "image_stream": "daily", "user_data": %s
	}`, userData), plugin.readFile(t, "start-hunter2"))
}

func TestDestroyAndListSpeakTheProtocol(t *testing.T) {
	plugin := openScript(t, `cat >"$1"; echo '{"instances": []}'`)
	require.NoError(t, plugin.DestroyInstances(t.Context(), []instance.ID{"a", "b"}))
	require.NoError(t, plugin.Verify(t.Context()))

	const header = `"protocol": 1, "controller": "c", "model": "m", "settings": {"region": "$(north)"}`
	assert.JSONEq(t, `{`+header+`, "ids": ["a", "b"]}`, plugin.readFile(t, "destroy"))
	assert.JSONEq(t, `{`+header+`}`, plugin.readFile(t, "list"))
}

func TestAFailureIsWordedByTheReplyOrElseByTheLastLineOfStderr(t *testing.T) {
	for script, want := range map[string]string{
		`echo '{"error": "full"}'; echo why >&2; exit 1`: "full",
		`echo first >&2; echo why >&2; exit 3`:           "the plugin failed (exit status 3): why",
		`exit 3`:                                         "the plugin failed (exit status 3)",
		`yes`:                                            "the plugin's reply is larger than 64 MiB",
	} {
		_, err := openScript(t, script).StartInstance(t.Context(), launch.Params{})
		assert.EqualError(t, err, want, script)
		assert.False(t, environs.Classify(err).NothingCreated, script)
	}
}

func TestAProgramThatCannotRunHasCreatedNothing(t *testing.T) {
	plugin := openScript(t, "")
	require.NoError(t, os.Remove(filepath.Join(plugin.dir, "my plugin")))
	_, err := plugin.StartInstance(t.Context(), launch.Params{})
	assert.ErrorContains(t, err, "cannot run the plugin")
	assert.True(t, environs.Classify(err).NothingCreated)
}

func TestSecretsStayPutInThePluginsLog(t *testing.T) {
	plugin := openScript(t, `echo "key $API_KEY" >&2; cat >&2; exit 1`)
	_, err := plugin.StartInstance(t.Context(), launch.Params{Agent: launch.Agent{JoinSecret: "join-me"}})
	require.Error(t, err)

	shown := err.Error()
	for _, entry := range plugin.log.Log() {
		shown += entry.Message
	}
	assert.Contains(t, shown, "key ***")
	assert.NotContains(t, shown, "hunter2")
	assert.NotContains(t, shown, "join-me")
	assert.NotContains(t, shown, "curl", "the user data is shown")
}

func TestAProgramDoesNotInheritCroftsToken(t *testing.T) {
	t.Setenv("CROFT_TOKEN", "secret")
	assert.NotContains(t, program{}.environment(), "CROFT_TOKEN=secret")
}

func TestALineThatTheLimitHasCutIsNotLogged(t *testing.T) {
	stderr := &limitedBuffer{limit: len("whole\nkey hun")}
	_, _ = io.WriteString(stderr, "whole\nkey hun")
	assert.False(t, stderr.overflowed)
	_, _ = io.WriteString(stderr, "ter2\n")
	assert.Equal(t, []string{"whole", "(the rest is cut)"}, program{}.maskedLines(stderr, nil))
}

func TestCancelledCallEndsWithItsChildren(t *testing.T) {
	// The program's child holds a named pipe open for as long as it lives.
	plugin := openScript(t, `sleep 600 >pipe & wait`)
	pipePath := filepath.Join(plugin.dir, "pipe")
	require.NoError(t, syscall.Mkfifo(pipePath, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	callErr := make(chan error, 1)
	go func() {
		_, err := plugin.Instances(ctx)
		callErr <- err
	}()

	// Opening the pipe waits until the child has opened it too.
	pipe, err := os.Open(pipePath)
	require.NoError(t, err)
	defer func() { _ = pipe.Close() }()

	cancel()
	assert.ErrorIs(t, <-callErr, context.Canceled)
	_, err = pipe.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
}

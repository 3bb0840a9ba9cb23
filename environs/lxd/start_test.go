package lxd

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/canonical/lxd/shared/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// The scripts in testing/e2e run a real LXD. These tests check the decisions before a container
// is created, against a server on a socket of their own that gives fixed answers.

// answers has LXD's answer to each "METHOD PATH": an error, a background operation, or the data to send.
type answers map[string]any

// A background is the id of an operation with which LXD answers.
type background string

// newAnswers returns those of a standalone server with 4 cores and 1 GiB, whose default profile has
// a root disk and a network.
func newAnswers() answers {
	return answers{
		"GET /1.0": api.Server{
			ServerUntrusted: api.ServerUntrusted{
				Auth:          "trusted",
				APIExtensions: []string{"projects", "instances", "resources", "storage", "network"},
			},
			Environment: api.ServerEnvironment{KernelArchitecture: "x86_64"},
		},
		"GET /1.0/projects/default":   api.Project{},
		"GET /1.0/operations":         map[string][]api.Operation{},
		"GET /1.0/storage-pools/main": api.StoragePool{Driver: "dir"},
		"GET /1.0/profiles/default": api.Profile{Devices: map[string]device{
			"disk": {"type": "disk", "path": "/", "pool": "main"},
			"eth0": {"type": "nic"},
		}},
		"GET /1.0/resources": api.Resources{
			CPU:    api.ResourcesCPU{Total: 4},
			Memory: api.ResourcesMemory{Total: 1 << 30},
		},
	}
}

func (a answers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, known := a[r.Method+" "+r.URL.Path]
	if !known {
		answer = api.StatusErrorf(http.StatusNotFound, "not found")
	}
	if err, isError := answer.(api.StatusError); isError {
		w.WriteHeader(err.Status())
		_ = json.NewEncoder(w).Encode(api.ResponseRaw{Type: api.ErrorResponse, Code: err.Status(), Error: err.Error()})
		return
	}
	if id, isBackground := answer.(background); isBackground {
		w.WriteHeader(http.StatusAccepted)
		begun := api.Operation{ID: string(id), StatusCode: api.Running}
		_ = json.NewEncoder(w).Encode(api.ResponseRaw{Type: api.AsyncResponse, Metadata: begun})
		return
	}
	_ = json.NewEncoder(w).Encode(api.ResponseRaw{Type: api.SyncResponse, Metadata: answer})
}

// open returns an environ for a server that gives the answers.
func (a answers) open(t *testing.T) *environ {
	dir, err := os.MkdirTemp("", "lxd") //nolint:usetesting // the path from t.TempDir is too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: a}}
	server.Start()
	t.Cleanup(server.Close)

	opened, err := Provider{}.Open(environs.OpenParams{
		Config:      environs.Config{Settings: model.Settings{"endpoint": socket}},
		AgentBinary: func(platform launch.Platform) (string, error) { return "/agents/" + platform.Arch, nil },
	})
	require.NoError(t, err)
	return opened.(*environ)
}

func newParams(t *testing.T, wanted string) launch.Params {
	parsed, err := constraints.Parse(wanted)
	require.NoError(t, err)
	return launch.Params{
		Name:        "web-0",
		Token:       testToken,
		Tags:        instance.Tags{"team": "web"},
		Constraints: parsed,
		Agent: launch.Agent{Controller: launch.Controller{
			Addresses: []string{"localhost:17170"},
			Binaries:  []launch.Binary{{Platform: launch.Platform{OS: "linux", Arch: "amd64"}}},
		}},
	}
}

func buildRequest(t *testing.T, e *environ, params launch.Params) api.InstancesPost {
	conn, err := e.cloud.Load().servers[0].connect(t.Context())
	require.NoError(t, err)
	request, err := e.buildCreateRequest(t.Context(), conn, params)
	require.NoError(t, err)
	return request
}

func TestALocalContainerGetsItsLimitsTheAgentAndAWayToTheController(t *testing.T) {
	request := buildRequest(t, newAnswers().open(t), newParams(t, "cores=4 mem=1G root-disk=2G"))

	assert.Equal(t, testName, request.Name)
	assert.Equal(t, map[string]string{
		"user.croft.tags":  `{"team":"web"}`,
		"user.croft.id":    testName,
		"user.croft.note":  "root-disk holds on a dir pool only if its file system has project quotas",
		"security.nesting": "true",
		"limits.cpu":       "4",
		"limits.memory":    "1024MiB",
	}, request.Config)
	const controller = "tcp:127.0.0.1:17170"
	assert.Equal(t, map[string]device{
		"disk":             {"type": "disk", "path": "/", "pool": "main", "size": "2048MiB"},
		"croft-agent":      {"type": "disk", "source": "/agents/amd64", "path": "/var/lib/croft/croft", "readonly": "true"},
		"croft-controller": {"type": "proxy", "bind": "instance", "listen": controller, "connect": controller},
	}, request.Devices)
}

func TestARestrictedProjectIsAskedForNothingThatItForbids(t *testing.T) {
	server := newAnswers()
	server["GET /1.0/projects/default"] = api.Project{Config: map[string]string{"restricted": "true"}}
	server["GET /1.0/resources"] = api.StatusErrorf(http.StatusForbidden, "forbidden")

	request := buildRequest(t, server.open(t), newParams(t, "cores=64"))
	assert.NotContains(t, request.Config, "security.nesting")
	assert.Empty(t, request.Devices)
}

func TestOnlyAMachinesContainerGetsTheDevicesThatItsProfilesLack(t *testing.T) {
	server := newAnswers()
	server["GET /1.0/profiles/default"] = api.Profile{}
	server["GET /1.0/storage-pools"] = []string{}
	server["POST /1.0/storage-pools"] = nil
	server["GET /1.0/networks"] = []api.Network{{Name: "docker0", Type: "bridge"}}
	server["POST /1.0/networks"] = nil
	e := server.open(t)
	assert.ErrorContains(t, e.Verify(t.Context()), "no profile of [default] has a root disk")

	e.forMachine = true
	request := buildRequest(t, e, newParams(t, ""))
	assert.Equal(t, device{"type": "disk", "path": "/", "pool": "default"}, request.Devices["root"])
	assert.Equal(t, device{"type": "nic", "name": "eth0", "network": "lxdbr0"}, request.Devices["eth0"])
	assert.NotContains(t, request.Config, "security.nesting")
}

func TestAPoolAndABridgeThatLXDMakesInTheBackgroundAreWaitedFor(t *testing.T) {
	for _, failing := range []string{"pool", "bridge", "neither"} {
		server := newAnswers()
		server["GET /1.0/profiles/default"] = api.Profile{}
		server["GET /1.0/storage-pools"] = []string{}
		server["POST /1.0/storage-pools"] = background("pool")
		server["GET /1.0/networks"] = []api.Network{}
		server["POST /1.0/networks"] = background("bridge")
		server["GET /1.0/operations/pool/wait"] = api.Operation{StatusCode: api.Success}
		server["GET /1.0/operations/bridge/wait"] = api.Operation{StatusCode: api.Success}
		server["GET /1.0/operations/"+failing+"/wait"] = api.Operation{StatusCode: api.Failure, Err: "no " + failing}
		e := server.open(t)
		e.forMachine = true
		conn, err := e.cloud.Load().servers[0].connect(t.Context())
		require.NoError(t, err)

		_, err = e.buildCreateRequest(t.Context(), conn, newParams(t, ""))
		if failing == "neither" {
			assert.NoError(t, err)
		} else {
			assert.EqualError(t, err, "cannot set LXD up: no "+failing)
		}
	}
}

func TestAStartThatCannotWorkCreatesNothing(t *testing.T) {
	missing := api.StatusErrorf(http.StatusNotFound, "not found")
	for _, test := range []struct {
		wanted, zone string
		changed      answers
		wantKind     environs.ErrorKind
		wantErr      string
	}{
		{wanted: "cores=5", wantKind: environs.Capacity, wantErr: "the server has only 4 cores and 1024 MiB"},
		{wanted: "mem=1025M", wantKind: environs.Capacity, wantErr: "the server has only"},
		{wanted: "arch=arm64", wantKind: environs.Permanent, wantErr: "cannot be met: the server is amd64"},
		{wanted: "arch=arm64", zone: "a", wantKind: environs.Capacity, wantErr: "cannot be met"},
		{changed: answers{"GET /1.0": api.Server{}}, wantKind: environs.Credential, wantErr: "does not trust"},
		{changed: answers{"GET /1.0/projects/default": missing}, wantKind: environs.Permanent, wantErr: "no project"},
		{changed: answers{"GET /1.0/profiles/default": missing}, wantKind: environs.Permanent, wantErr: "no profile"},
	} {
		server := newAnswers()
		for request, answer := range test.changed {
			server[request] = answer
		}
		params := newParams(t, test.wanted)
		params.Zone = test.zone

		_, err := server.open(t).StartInstance(t.Context(), params)
		assert.ErrorContains(t, err, test.wantErr)
		assert.Equal(t, test.wantKind, environs.Classify(err).Kind, test.wantErr)
		assert.True(t, environs.Classify(err).NothingCreated, test.wantErr)
	}
}

func TestACreationThatLXDRefusesHasCreatedNothing(t *testing.T) {
	for message, wantKind := range map[string]environs.ErrorKind{
		"Reached maximum number of instances": environs.Capacity,
		"Image not found":                     environs.Permanent,
		"Invalid devices":                     environs.Unclassified,
	} {
		server := newAnswers()
		server["POST /1.0/instances"] = api.StatusErrorf(http.StatusBadRequest, "%s", message)

		_, err := server.open(t).StartInstance(t.Context(), newParams(t, ""))
		assert.EqualError(t, err, "cannot create the container: "+message)
		assert.Equal(t, wantKind, environs.Classify(err).Kind, message)
		assert.True(t, environs.Classify(err).NothingCreated, message)
	}
}

func TestARepeatedStartReturnsTheFinishedContainer(t *testing.T) {
	container := newContainer(testName, api.Running).Instance
	container.Config["user.croft.note"] = "a note"
	server := newAnswers()
	server["GET /1.0/instances/"+testName] = container

	started, err := server.open(t).StartInstance(t.Context(), newParams(t, ""))
	require.NoError(t, err)
	assert.Equal(t, instance.Instance{ID: testName, Tags: instance.Tags{"team": "web"}, Note: "a note"}, started)
}

func TestDestroyingAMissingContainerIsNoError(t *testing.T) {
	assert.NoError(t, newAnswers().open(t).DestroyInstances(t.Context(), []instance.ID{testName}))
}

func TestAControllerIsForwardedOnlyIfAllItsAddressesAreOnLoopback(t *testing.T) {
	for _, test := range []struct {
		addresses []string
		want      string
	}{
		{addresses: nil},
		{addresses: []string{"localhost:1"}, want: "127.0.0.1:1"},
		{addresses: []string{"[::1]:1", "127.0.0.1:2"}, want: "[::1]:1"},
		{addresses: []string{"127.0.0.1:1", "192.0.2.7:1"}},
		{addresses: []string{"example.com:1", "127.0.0.1:1"}},
	} {
		got, ok := loopbackOnlyAddress(test.addresses)
		assert.Equal(t, test.want, got)
		assert.Equal(t, test.want != "", ok)
	}
}

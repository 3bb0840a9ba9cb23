package plugin

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/baseline"
)

// open returns a broker whose program is a script, which runs in the directory.
func open(t *testing.T, script string) (environ environs.Environ, dir string, log *loggo.TestWriter) {
	t.Helper()
	dir, log = t.TempDir(), &loggo.TestWriter{}
	logs := loggo.NewContext(loggo.DEBUG)
	path := filepath.Join(dir, "my plugin")
	err := os.WriteFile(path, []byte("#!/bin/sh\ncd \"$(dirname \"$0\")\"\n"+script), 0o700)
	if err == nil {
		err = logs.AddWriter("test", log)
	}
	if err == nil {
		environ, err = Provider{}.Open(environs.OpenParams{
			Config: environs.Config{
				Settings: model.Settings{"program": path, "zones": "a", "idempotent": "true", "region": "$(north)"},
				Secrets:  model.Secrets{"API_KEY": "hunter2"},
			},
			Owner: instance.Tags{instance.TagController: "c", instance.TagModel: "m"}, Logger: logs.GetLogger("plugin"),
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return environ, dir, log
}

func TestStartSpeaksTheProtocol(t *testing.T) {
	environ, dir, _ := open(t, `cat >"$1-$API_KEY"; echo '{"id": 42, "zone": "b", "addresses": ["192.0.2.7"], "new": true}'`)
	params := launch.Params{
		Machine: "7", Name: "web-7", Pool: "web", Token: "t", Tags: instance.Tags{"k": "v"}, Zone: "a", InstanceType: "big",
		Constraints: constraints.Value{Mem: 2 * constraints.GiB}, Base: "debian", ImageStream: "daily",
	}
	started, err := environ.StartInstance(t.Context(), params)
	if diff := cmp.Diff(instance.Instance{ID: "42", Zone: "b", Addresses: []string{"192.0.2.7"}}, started); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	var got map[string]any
	if data, err := os.ReadFile(filepath.Join(dir, "start-hunter2")); err != nil || json.Unmarshal(data, &got) != nil {
		t.Fatalf("the request is %q: %v", data, err)
	}
	want := map[string]any{
		"protocol": 1.0, "controller": "c", "model": "m", "settings": map[string]any{"region": "$(north)"},
		"machine": "7", "name": "web-7", "pool": "web", "token": "t", "tags": map[string]any{"k": "v"}, "zone": "a",
		"constraints": map[string]any{"arch": nil, "cores": nil, "mem_mib": 2048.0, "root_disk_mib": nil, "instance_type": "big"},
		"base":        "debian", "image_stream": "daily", "user_data": params.Agent.UserData(),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFailuresAreClassifiedAndVouchOnlyWhenTheySaySo(t *testing.T) {
	for script, want := range map[string]struct {
		kind    environs.ErrorKind
		vouches bool
		says    string
	}{
		`echo '{"error": "full", "kind": "capacity", "created": false}'; exit 1`: {kind: environs.Capacity, vouches: true, says: "full"},
		`echo '{"error": "slow", "kind": "throttled"}'; exit 1`:                  {kind: environs.Throttled, vouches: false, says: "slow"},
		`echo '{"kind": "new", "created": true}'; echo why >&2; exit 3`:          {kind: environs.Unclassified, vouches: false, says: "exit status 3): why"},
		`echo '{"kind": "unsupported"}'; exit 1`:                                 {kind: environs.Permanent, vouches: false, says: "does not support start"},
		`echo done`:                                                              {kind: environs.Unclassified, vouches: false, says: "is not like"},
		`echo '{}'`:                                                              {kind: environs.Unclassified, vouches: false, says: "id is empty"},
		`echo '{"id": "a\u001b[2J"}'`:                                            {kind: environs.Unclassified, vouches: false, says: "cannot be printed"},
		`yes`:                                                                    {kind: environs.Unclassified, vouches: false, says: "larger than 64 MiB"},
	} {
		environ, _, _ := open(t, script)
		_, err := environ.StartInstance(t.Context(), launch.Params{})
		if got := environs.Classify(err); err == nil || got.Kind != want.kind || got.NothingCreated != want.vouches || !strings.Contains(err.Error(), want.says) {
			t.Errorf("%s\ngave %+v, not %+v", script, got, want)
		}
	}
}

func TestOnlyAWholeListCountsAsOne(t *testing.T) {
	for _, reply := range []string{``, `{}`, `[]`, `{"instances": [{"id": "a"}`, `{"instances": [{"tags": {}}]}`} {
		if listed, err := parseListReply([]byte(reply)); err == nil {
			t.Errorf("%q passed for the list %v", reply, listed)
		}
	}
}

func TestSecretsStayPutInThePluginsLog(t *testing.T) {
	environ, _, log := open(t, `echo "key $API_KEY" >&2; cat >&2; exit 1`)
	_, err := environ.StartInstance(t.Context(), launch.Params{Agent: launch.Agent{JoinSecret: "join-me"}})
	said := err.Error()
	for _, entry := range log.Log() {
		said += entry.Message
	}
	if !strings.Contains(said, "key ***") || strings.Contains(said, "hunter2") || strings.Contains(said, "join-me") || strings.Contains(said, "curl") {
		t.Error(said)
	}
}

func TestCancelledCallEndsWithItsChildren(t *testing.T) {
	environ, dir, _ := open(t, `mkfifo alive; sleep 600 >alive & wait`)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { _, err := environ.Instances(ctx); done <- err }()
	var alive *os.File
	for err := os.ErrNotExist; err != nil; time.Sleep(time.Millisecond) {
		alive, err = os.Open(filepath.Join(dir, "alive"))
	}
	defer func() { _ = alive.Close() }()
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if n, err := alive.Read(make([]byte, 1)); n != 0 || err == nil { // it ends when the child does
		t.Errorf("read %d bytes: %v", n, err)
	}
}

func FuzzReplies(f *testing.F) {
	for _, seed := range []string{`{"id": "a", "zone": "z"}`, `{"id": 1e3}`, `{"instances": [{"id": "a", "tags": {"k": "v"}, "status": "off"}]}`, `{"kind": "capacity", "created": false}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		listed, _ := parseListReply(reply)
		if started, err := parseStartReply(reply); err == nil {
			listed = append(listed, started)
		}
		for _, in := range listed {
			if err := in.ID.Validate(); err != nil {
				t.Error(err)
			}
		}
		if failure := parseFailure("start", reply, "it failed"); failure.Error() == "" || (failure.NothingCreated && !strings.Contains(string(reply), "false")) {
			t.Errorf("%+v", failure)
		}
	})
}

func TestProtocolKeepsItsFields(t *testing.T) {
	baseline.Check(t, "plugin", baseline.JSON(startRequest{}, destroyRequest{}, wireInstance{}))
}

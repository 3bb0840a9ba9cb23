package plugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/baseline"
)

func TestProtocolKeepsItsFields(t *testing.T) {
	baseline.Check(t, "plugin", baseline.JSON(startRequest{}, destroyRequest{}, wireInstance{}))
}

func TestAListHasIDsOfBothFormsAndOnlyOffIsOff(t *testing.T) {
	listed, err := parseListReply([]byte(`{"instances": [
		{"id": "a", "tags": {"k": "v"}, "status": "off"},
		{"id": 12345678901234567890, "status": "booting"}
	]}`))
	require.NoError(t, err)
	assert.Equal(t, []instance.Instance{
		{ID: "a", Tags: instance.Tags{"k": "v"}, Power: instance.Off},
		{ID: "12345678901234567890", Power: instance.On},
	}, listed)
}

func TestOnlyAWholeListCountsAsOne(t *testing.T) {
	for _, reply := range []string{``, `{}`, `[]`, `{"instances": [{"id": "a"}`, `{"instances": [{"tags": {}}]}`} {
		_, err := parseListReply([]byte(reply))
		assert.Error(t, err, reply)
	}
	listed, err := parseListReply([]byte(`{"instances": []}`))
	require.NoError(t, err)
	assert.Empty(t, listed)
}

func TestAStartMustReplyWithAUsableID(t *testing.T) {
	for reply, wantErr := range map[string]string{
		`done`:                 "is not like",
		`{"id": true}`:         "is not like",
		`{}`:                   "id is empty",
		`{"id": "a\u001b[2J"}`: "cannot be printed",
	} {
		_, err := parseStartReply([]byte(reply))
		assert.ErrorContains(t, err, wantErr, reply)
	}
}

func TestAFailurePromisesNothingCreatedOnlyWhenItSaysSo(t *testing.T) {
	for reply, want := range map[string]struct {
		kind           environs.ErrorKind
		nothingCreated bool
		message        string
	}{
		`not JSON`:                              {message: "exit 1"},
		`{"created": false}`:                    {nothingCreated: true, message: "exit 1"},
		`{"kind": "new", "created": true}`:      {message: "exit 1"},
		`{"error": "full", "kind": "capacity"}`: {kind: environs.Capacity, message: "full"},
		`{"kind": "throttled"}`:                 {kind: environs.Throttled, message: "exit 1"},
		`{"kind": "credential"}`:                {kind: environs.Credential, message: "exit 1"},
		`{"kind": "permanent"}`:                 {kind: environs.Permanent, message: "exit 1"},

		`{"kind": "unsupported"}`: {kind: environs.Permanent, message: "the plugin does not support start: exit 1"},
	} {
		got := parseFailure(startVerb, []byte(reply), "exit 1")
		assert.Equal(t, want.kind, got.Kind, reply)
		assert.Equal(t, want.nothingCreated, got.NothingCreated, reply)
		assert.EqualError(t, got, want.message, reply)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(`{"id": "a", "zone": "z"}`))
	f.Add([]byte(`{"id": 1e3}`))
	f.Add([]byte(`{"instances": [{"id": "a", "tags": {"k": "v"}, "status": "off"}]}`))
	f.Add([]byte(`{"kind": "capacity", "created": false}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		accepted, _ := parseListReply(reply)
		if started, err := parseStartReply(reply); err == nil {
			accepted = append(accepted, started)
		}
		for _, inst := range accepted {
			assert.NoError(t, inst.ID.Validate())
		}

		failure := parseFailure(startVerb, reply, "it failed")
		assert.NotEmpty(t, failure.Error())
		if failure.NothingCreated {
			assert.Contains(t, string(reply), "false")
		}
	})
}

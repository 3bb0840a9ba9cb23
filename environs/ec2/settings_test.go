package ec2

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

func TestSettingsAndKeysAreRead(t *testing.T) {
	raw := model.Settings{
		"region":           "eu-west-1",
		"endpoint":         "https://ec2.example.com",
		"subnets":          "subnet-1, subnet-2",
		"security-groups":  "sg-1",
		"key-pair":         "ops",
		"instance-profile": "runner",
		"spot":             "true",
	}
	secrets := model.Secrets{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_SESSION_TOKEN": "token"}

	got, err := parseSettings(raw, secrets)
	require.NoError(t, err)
	assert.Equal(t, settings{
		raw:       raw,
		region:    "eu-west-1",
		endpoint:  "https://ec2.example.com",
		subnetIDs: []string{"subnet-1", "subnet-2"},
		defaults: machineOptions{
			securityGroups:  []string{"sg-1"},
			keyPair:         "ops",
			instanceProfile: "runner",
			spot:            true,
		},
		keys: aws.Credentials{AccessKeyID: "id", SecretAccessKey: "key", SessionToken: "token"},
	}, got)
}

func TestOnlyTheRegionIsRequired(t *testing.T) {
	got, err := parseSettings(model.Settings{"region": "us-east-1"}, nil)
	require.NoError(t, err)
	assert.Zero(t, got.defaults)
	assert.Zero(t, got.keys)
}

func TestABadSettingIsRefused(t *testing.T) {
	for _, test := range []struct{ key, value, wantErr string }{
		{key: "region", value: "", wantErr: "is not a region"},
		{key: "region", value: "EU West", wantErr: "is not a region"},
		{key: "endpoint", value: "ftp://example.com", wantErr: "not an http or https URL"},
		{key: "endpoint", value: "https://", wantErr: "not an http or https URL"},
		{key: "endpoint", value: "://", wantErr: "not an http or https URL"},
		{key: "subnets", value: "subnet-1,sg-2", wantErr: `"sg-2" is not the id of a subnet`},
		{key: "subnets", value: "subnet-1,", wantErr: "is not a valid subnet"},
		{key: "security-groups", value: "web", wantErr: "not the id of a security group"},
		{key: "metadata-hop-limit", value: "0", wantErr: "is from 1 to 64"},
		{key: "metadata-hop-limit", value: "65", wantErr: "is from 1 to 64"},
		{key: "metadata-hop-limit", value: "two", wantErr: "is from 1 to 64"},
		{key: "spot", value: "maybe", wantErr: "spot is true or false"},
	} {
		raw := model.Settings{"region": "us-east-1"}
		raw[test.key] = test.value
		_, err := parseSettings(raw, nil)
		assert.ErrorContains(t, err, test.wantErr, "%s=%s", test.key, test.value)
	}
}

func TestAnIncompleteCredentialNeverFallsBackToTheControllersOwn(t *testing.T) {
	for _, key := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "UNRELATED"} {
		_, err := parseSettings(model.Settings{"region": "us-east-1"}, model.Secrets{key: "value"})
		assert.ErrorContains(t, err, "a credential for EC2 needs", key)
	}
}

func TestAMachineThatEC2CannotHaveIsRefused(t *testing.T) {
	check := (&environ{}).Check
	assert.NoError(t, check(machine.Spec{}))
	assert.NoError(t, check(machine.Spec{
		Base:        "debian@12",
		Constraints: constraints.Value{Arch: "arm64", RootDisk: 16 * constraints.TiB},
	}))
	for wantErr, spec := range map[string]machine.Spec{
		"architecture s390x":    {Constraints: constraints.Value{Arch: "s390x"}},
		"has at most 16T":       {Constraints: constraints.Value{RootDisk: 16*constraints.TiB + 1}},
		"spot is true or false": {Settings: machine.Overrides{"spot": "maybe"}},
		"is not like ubuntu":    {Base: "alpine@3"},
	} {
		assert.ErrorContains(t, check(spec), wantErr)
	}
}

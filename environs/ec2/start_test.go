package ec2

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/property"
)

func TestTheRootDiskIsRoundedUpAndNeverSmallerThanTheImage(t *testing.T) {
	for _, test := range []struct {
		imageGiB int32
		wanted   constraints.Size
		wantGiB  *int32
	}{
		{imageGiB: 0, wanted: 0, wantGiB: nil},
		{imageGiB: 0, wanted: constraints.MiB, wantGiB: aws.Int32(1)},
		{imageGiB: 8, wanted: 4 * constraints.GiB, wantGiB: aws.Int32(8)},
		{imageGiB: 8, wanted: 10 * constraints.GiB, wantGiB: aws.Int32(10)},
		{imageGiB: 8, wanted: 10*constraints.GiB + 1, wantGiB: aws.Int32(11)},
	} {
		disk := rootDisk(image{rootGiB: test.imageGiB}, test.wanted)
		assert.Equal(t, test.wantGiB, disk.Ebs.VolumeSize, "%+v", test)
		assert.True(t, *disk.Ebs.DeleteOnTermination)
	}
}

func TestAnInstanceProfileIsGivenByNameOrByARN(t *testing.T) {
	assert.Nil(t, instanceProfile(""))
	assert.Equal(t, &types.IamInstanceProfileSpecification{Name: aws.String("runner")}, instanceProfile("runner"))
	assert.Equal(t, &types.IamInstanceProfileSpecification{Arn: aws.String("arn:aws:x")}, instanceProfile("arn:aws:x"))
}

func TestTheInstanceAndItsVolumesAreTaggedAndAUsersNameWins(t *testing.T) {
	got := tagSpecifications(launch.Params{Name: "web-0", Tags: instance.Tags{"team": "web", "Name": "mine"}})
	tags := []types.Tag{
		{Key: aws.String("Name"), Value: aws.String("mine")},
		{Key: aws.String("team"), Value: aws.String("web")},
	}
	want := []types.TagSpecification{{ResourceType: "instance", Tags: tags}, {ResourceType: "volume", Tags: tags}}
	assert.Equal(t, want, got)
}

func TestTagsBeyondEC2sLimitsFailAStartForGood(t *testing.T) {
	atTheLimits := instance.Tags{strings.Repeat("é", 128): strings.Repeat("é", 256)}
	fifty := instance.Tags{}
	for i := range 50 {
		fifty[fmt.Sprint(i)] = ""
	}
	assert.NoError(t, checkTags(atTheLimits))
	assert.NoError(t, checkTags(fifty))

	for wantErr, tags := range map[string]instance.Tags{
		"would have 51 tags":   fifty, // Name is one more.
		"which EC2 reserves":   {"AWS:team": "web"},
		"EC2's 128 characters": {strings.Repeat("k", 129): ""},
		"EC2's 256 characters": {"k": strings.Repeat("v", 257)},
	} {
		_, err := (&account{}).buildRunRequest(t.Context(), launch.Params{Tags: tags})
		assert.ErrorContains(t, err, wantErr)
		assert.Equal(t, environs.Permanent, environs.Classify(err).Kind)
	}
}

func TestAStartReturnsALiveInstanceWithItsPower(t *testing.T) {
	for state, wantPower := range map[types.InstanceStateName]instance.Power{
		"pending":  instance.On,
		"running":  instance.On,
		"stopping": instance.Off,
		"stopped":  instance.Off,
	} {
		got, err := startResult(types.Instance{
			InstanceId:       aws.String("i-1"),
			State:            &types.InstanceState{Name: state},
			Placement:        &types.Placement{AvailabilityZone: aws.String("a")},
			Tags:             []types.Tag{{Key: aws.String("team"), Value: aws.String("web")}},
			PublicIpAddress:  aws.String("192.0.2.7"),
			PrivateIpAddress: aws.String("10.0.0.7"),
		})
		require.NoError(t, err)
		assert.Equal(t, instance.Instance{
			ID:        "i-1",
			Tags:      instance.Tags{"team": "web"},
			Power:     wantPower,
			Zone:      "a",
			Addresses: []string{"192.0.2.7", "10.0.0.7"},
		}, got)
	}
}

func TestATerminatedInstanceHasSpentItsToken(t *testing.T) {
	ended := types.Instance{InstanceId: aws.String("i-1"), State: &types.InstanceState{Name: "terminated"}}
	_, err := startResult(ended)
	assert.EqualError(t, err, "instance i-1 ended at once: it was terminated")
	assert.Equal(t, environs.Capacity, environs.Classify(err).Kind)
	assert.False(t, environs.Classify(err).NothingCreated)

	ended.StateReason = &types.StateReason{Message: aws.String("too many volumes")}
	_, err = startResult(ended)
	assert.EqualError(t, err, "instance i-1 ended at once: too many volumes")
}

func TestATokenAlwaysGetsTheSameSubnetOfItsZone(t *testing.T) {
	subnets := subnetsByZone{"a": {"subnet-1", "subnet-2"}, "b": {"subnet-3"}}
	used := map[string]bool{}
	property.Check(t, 100, func(random *rand.Rand) {
		token := instance.Token(fmt.Sprint(random.Uint64()))
		zone := property.Pick(random, "", "a", "b")

		first, err := subnets.choose(zone, token)
		require.NoError(t, err)
		second, err := subnets.choose(zone, token)
		require.NoError(t, err)
		assert.Equal(t, first, second)
		assert.Contains(t, subnets[first.zone], first.subnetID)
		if zone != "" {
			assert.Equal(t, zone, first.zone)
		}
		used[first.subnetID] = true
	})
	assert.Len(t, used, 3, "every subnet gets some instances")
}

func TestAZoneWithoutASubnetHasNoCapacity(t *testing.T) {
	_, err := subnetsByZone{"north": {"subnet-1"}}.choose("west", "token")
	assert.EqualError(t, err, "the cloud has no subnet in zone west; choose from north")
	assert.Equal(t, environs.Capacity, environs.Classify(err).Kind)
}

package ec2

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANamedBaseIsLookedForOnlyAmongItsPublishersImages(t *testing.T) {
	available := filter("state", "available")
	for _, test := range []struct {
		base, stream, wantOwner string
		wantFilters             []types.Filter
	}{{
		base:        "ubuntu@24.04",
		stream:      "released",
		wantOwner:   "099720109477",
		wantFilters: []types.Filter{filter("name", "ubuntu/images/hvm-ssd*/ubuntu-*-24.04-arm64-server-*"), available},
	}, {
		base:      "ubuntu@24.04",
		stream:    "daily",
		wantOwner: "099720109477",
		wantFilters: []types.Filter{
			filter("name", "ubuntu/images-testing/hvm-ssd*/ubuntu-*-daily-arm64-server-*"),
			available,
			filter("description", "*, 24.04*"),
		},
	}, {
		base:        "debian@12",
		stream:      "released",
		wantOwner:   "136693071363",
		wantFilters: []types.Filter{filter("name", "debian-12-arm64-*"), available},
	}, {
		base:        "debian@12",
		stream:      "daily",
		wantOwner:   "903794441882",
		wantFilters: []types.Filter{filter("name", "debian-12-arm64-daily-*"), available},
	}} {
		request, err := imageQuery{base: test.base, stream: test.stream, arch: "arm64"}.request()
		require.NoError(t, err)
		assert.Equal(t, []string{test.wantOwner}, request.Owners)
		assert.Equal(t, test.wantFilters, request.Filters)
	}
}

func TestAnAMIIsLookedUpByItsIDAlone(t *testing.T) {
	request, err := imageQuery{base: "ami-0123abcd"}.request()
	require.NoError(t, err)
	assert.Equal(t, []string{"ami-0123abcd"}, request.ImageIds)
	assert.Empty(t, request.Filters)
}

func TestAnUnknownBaseOrStreamIsRefused(t *testing.T) {
	for _, base := range []string{"ubuntu", "ubuntu@24", "debian@*", "ami-123"} {
		_, err := imageQuery{base: base, stream: "released"}.request()
		assert.ErrorContains(t, err, "is not like ubuntu@24.04", base)
	}
	_, err := imageQuery{base: "debian@12", stream: "weekly"}.request()
	assert.EqualError(t, err, `EC2 has the image streams released and daily, and not "weekly"`)
}

func TestAnImageHasTheSizeOfItsRootDevice(t *testing.T) {
	got, err := convertImage(types.Image{
		ImageId:        aws.String("ami-1"),
		Architecture:   "x86_64",
		RootDeviceName: aws.String("/dev/sda1"),
		BlockDeviceMappings: []types.BlockDeviceMapping{
			{DeviceName: aws.String("/dev/sda1"), Ebs: &types.EbsBlockDevice{VolumeSize: aws.Int32(8)}},
			{DeviceName: aws.String("/dev/sdb"), Ebs: &types.EbsBlockDevice{VolumeSize: aws.Int32(100)}},
		},
	})
	require.NoError(t, err)
	assert.Equal(t, image{id: "ami-1", arch: "amd64", rootDevice: "/dev/sda1", rootGiB: 8}, got)
}

func TestOnlyLinuxOnEBSForASupportedArchitectureIsAnImage(t *testing.T) {
	for _, ami := range []types.Image{
		{Architecture: "i386"},
		{Architecture: "x86_64", Platform: "windows"},
		{Architecture: "arm64", RootDeviceType: types.DeviceTypeInstanceStore},
	} {
		_, err := convertImage(ami)
		assert.ErrorContains(t, err, "is not Linux on EBS")
	}
}

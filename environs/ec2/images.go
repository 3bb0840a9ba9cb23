package ec2

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

const (
	defaultBase = "ubuntu@24.04"

	released = "released"
	daily    = "daily"
)

// architectures has EC2's name for each of Go's.
var architectures = map[string]string{"amd64": "x86_64", "arm64": "arm64"}

// A publisher is an account, and the names of its images for a version and an
// architecture. Only the account makes such a name worth trusting.
type publisher struct{ account, names string }

var publishers = map[string]map[string]publisher{
	"ubuntu": {
		released: {account: "099720109477", names: "ubuntu/images/hvm-ssd*/ubuntu-*-%s-%s-server-*"},
		daily:    {account: "099720109477", names: "ubuntu/images-testing/hvm-ssd*/ubuntu-*-daily-%[2]s-server-*"},
	},
	"debian": {
		released: {account: "136693071363", names: "debian-%s-%s-*"},
		daily:    {account: "903794441882", names: "debian-%s-%s-daily-*"},
	},
}

var (
	amiPattern  = text.Pattern(`^ami-[0-9a-f]{8,17}$`)
	basePattern = text.Pattern(`^(ubuntu@\d\d\.\d\d|debian@\d\d)$`)
)

// An imageQuery has no stream and no architecture if its base is an AMI's id.
type imageQuery struct{ base, stream, arch string }

type image struct {
	id, arch, rootDevice string
	rootGiB              int32
}

func (q imageQuery) request() (*ec2.DescribeImagesInput, error) {
	if amiPattern().MatchString(q.base) {
		return &ec2.DescribeImagesInput{ImageIds: []string{q.base}}, nil
	}
	if !basePattern().MatchString(q.base) {
		return nil, errors.Errorf("the base %q is not like ubuntu@24.04 or debian@12, nor the id of an AMI", q.base)
	}
	system, version, _ := strings.Cut(q.base, "@")
	from, ok := publishers[system][q.stream]
	if !ok {
		return nil, errors.Errorf("EC2 has the image streams %s and %s, and not %q", released, daily, q.stream)
	}
	request := &ec2.DescribeImagesInput{Owners: []string{from.account}, Filters: []types.Filter{
		filter("name", fmt.Sprintf(from.names, version, q.arch)), filter("state", "available"),
	}}
	if !strings.Contains(request.Filters[0].Values[0], version) {
		// Ubuntu's daily images have only a code name in their own.
		request.Filters = append(request.Filters, filter("description", "*, "+version+"*"))
	}
	return request, nil
}

// image returns the newest that fits.
func (a *account) image(ctx context.Context, q imageQuery) (image, error) {
	return a.images.get(ctx, q, func(ctx context.Context) (image, error) {
		request, err := q.request()
		if err != nil {
			return image{}, refusef(environs.Permanent, "%v", err)
		}
		var all []types.Image
		for pages := ec2.NewDescribeImagesPaginator(a.api, request); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return image{}, classify(err)
			}
			all = append(all, page.Images...)
		}
		if len(all) == 0 {
			return image{}, refusef(environs.Permanent, "region %s has no image %s", a.region, strings.Join(strings.Fields(q.base+" "+q.stream+" "+q.arch), ", "))
		}
		return describeImage(slices.MaxFunc(all, func(a, b types.Image) int {
			return strings.Compare(aws.ToString(a.CreationDate), aws.ToString(b.CreationDate))
		}))
	})
}

func describeImage(from types.Image) (image, error) {
	im := image{id: aws.ToString(from.ImageId), rootDevice: aws.ToString(from.RootDeviceName)}
	for arch, name := range architectures {
		if name == string(from.Architecture) {
			im.arch = arch
		}
	}
	for _, device := range from.BlockDeviceMappings {
		if aws.ToString(device.DeviceName) == im.rootDevice && device.Ebs != nil {
			im.rootGiB = aws.ToInt32(device.Ebs.VolumeSize)
		}
	}
	if im.arch == "" || strings.EqualFold(string(from.Platform), "windows") || from.RootDeviceType == types.DeviceTypeInstanceStore {
		return im, refusef(environs.Permanent, "image %s is not Linux on EBS for amd64 or arm64", im.id)
	}
	return im, nil
}

package ec2

import (
	"context"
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

	// The values of the model config image-stream that EC2 has images for.
	releasedStream = "released"
	dailyStream    = "daily"
)

// ec2ArchNames maps Go's name for each supported architecture to EC2's name.
var ec2ArchNames = map[string]string{"amd64": "x86_64", "arm64": "arm64"}

// An imageSource says where one stream of an operating system's images is published.
type imageSource struct {
	// ownerID is the publisher's AWS account. Anybody can give an image any name, so only the
	// owner makes an image worth trusting.
	ownerID string

	// namePattern matches the images' names, once {version} and {arch} are filled in.
	namePattern string

	// descriptionPattern matches their descriptions, for images whose names lack the version.
	descriptionPattern string
}

// imageSources has the source for each operating system and each stream.
var imageSources = map[string]map[string]imageSource{
	"ubuntu": {
		releasedStream: {
			ownerID:     "099720109477",
			namePattern: "ubuntu/images/hvm-ssd*/ubuntu-*-{version}-{arch}-server-*",
		},
		dailyStream: {
			ownerID:            "099720109477",
			namePattern:        "ubuntu/images-testing/hvm-ssd*/ubuntu-*-daily-{arch}-server-*",
			descriptionPattern: "*, {version}*",
		},
	},
	"debian": {
		releasedStream: {ownerID: "136693071363", namePattern: "debian-{version}-{arch}-*"},
		dailyStream:    {ownerID: "903794441882", namePattern: "debian-{version}-{arch}-daily-*"},
	},
}

var (
	amiIDPattern     = text.Pattern(`^ami-[0-9a-f]{8,17}$`)
	namedBasePattern = text.Pattern(`^(ubuntu@\d\d\.\d\d|debian@\d\d)$`)
)

func isAMIID(base string) bool { return amiIDPattern().MatchString(base) }

// checkBase refuses a base that is neither the id of an AMI, nor a known system with a version.
func checkBase(base string) error {
	if isAMIID(base) || namedBasePattern().MatchString(base) {
		return nil
	}
	return errors.Errorf("the base %q is not like ubuntu@24.04 or debian@12, nor the id of an AMI", base)
}

// An imageQuery says which image is wanted. If base is the id of an AMI, the other fields are
// empty.
type imageQuery struct {
	base   string
	stream string
	arch   string
}

// String lists the fields that are set, with commas.
func (q imageQuery) String() string {
	fields := strings.Fields(q.base + " " + q.stream + " " + q.arch)
	return strings.Join(fields, ", ")
}

// request returns the request that lists all images which fit the query.
func (q imageQuery) request() (*ec2.DescribeImagesInput, error) {
	if err := checkBase(q.base); err != nil {
		return nil, err
	}
	if isAMIID(q.base) {
		return &ec2.DescribeImagesInput{ImageIds: []string{q.base}}, nil
	}

	system, version, _ := strings.Cut(q.base, "@")
	source, ok := imageSources[system][q.stream]
	if !ok {
		return nil, errors.Errorf("EC2 has the image streams %s and %s, and not %q",
			releasedStream, dailyStream, q.stream)
	}
	fillIn := strings.NewReplacer("{version}", version, "{arch}", q.arch).Replace
	filters := []types.Filter{filter("name", fillIn(source.namePattern)), filter("state", "available")}
	if source.descriptionPattern != "" {
		filters = append(filters, filter("description", fillIn(source.descriptionPattern)))
	}
	return &ec2.DescribeImagesInput{Owners: []string{source.ownerID}, Filters: filters}, nil
}

// An image is what a start needs to know of an AMI.
type image struct {
	id string

	// arch is the architecture, as Go names it.
	arch string

	// rootDevice is the name of the root disk, and rootGiB is the least size that it can have.
	rootDevice string
	rootGiB    int32
}

// newestImage returns the newest image that fits a query. The answer is cached.
func (a *account) newestImage(ctx context.Context, query imageQuery) (image, error) {
	return a.imageCache.get(ctx, query, func(ctx context.Context) (image, error) {
		return a.fetchNewestImage(ctx, query)
	})
}

func (a *account) fetchNewestImage(ctx context.Context, query imageQuery) (image, error) {
	request, err := query.request()
	if err != nil {
		return image{}, refusalf(environs.Permanent, "%v", err)
	}

	var candidates []types.Image
	pages := ec2.NewDescribeImagesPaginator(a.api, request)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return image{}, classify(err)
		}
		candidates = append(candidates, page.Images...)
	}
	if len(candidates) == 0 {
		return image{}, refusalf(environs.Permanent, "region %s has no image %s", a.region, query)
	}

	// The dates are in ISO 8601, and so sort as text.
	newest := slices.MaxFunc(candidates, func(a, b types.Image) int {
		return strings.Compare(aws.ToString(a.CreationDate), aws.ToString(b.CreationDate))
	})
	return convertImage(newest)
}

// convertImage reads EC2's description of an AMI, and refuses an AMI that Croft cannot use.
func convertImage(ami types.Image) (image, error) {
	converted := image{id: aws.ToString(ami.ImageId), rootDevice: aws.ToString(ami.RootDeviceName)}
	for goName, ec2Name := range ec2ArchNames {
		if ec2Name == string(ami.Architecture) {
			converted.arch = goName
		}
	}
	for _, device := range ami.BlockDeviceMappings {
		if aws.ToString(device.DeviceName) == converted.rootDevice && device.Ebs != nil {
			converted.rootGiB = aws.ToInt32(device.Ebs.VolumeSize)
		}
	}

	isWindows := strings.EqualFold(string(ami.Platform), "windows")
	isOnInstanceStore := ami.RootDeviceType == types.DeviceTypeInstanceStore
	if converted.arch == "" || isWindows || isOnInstanceStore {
		return image{}, refusalf(environs.Permanent, "image %s is not Linux on EBS for amd64 or arm64", converted.id)
	}
	return converted, nil
}

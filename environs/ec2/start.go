package ec2

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

const (
	maxUserData = 16 << 10 // before it is encoded
	maxRootDisk = 16 * constraints.TiB
)

// StartInstance first looks for the token. ClientToken alone would refuse a repeat
// that has a newer image, and the look alone would miss an instance that lists lag behind.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	a := e.account.Load()
	earlier, err := a.describe(ctx, filter("tag:"+instance.TagToken, string(params.Token)))
	if err != nil {
		return instance.Instance{}, beforeStart(err)
	}
	if len(earlier) > 0 {
		return started(earlier[0])
	}
	request, err := a.request(ctx, params)
	if err != nil {
		return instance.Instance{}, beforeStart(err)
	}
	response, err := a.api.RunInstances(ctx, request)
	if err != nil {
		return instance.Instance{}, classify(err)
	}
	if len(response.Instances) != 1 {
		return instance.Instance{}, errors.Errorf("EC2 returned %d instances for one", len(response.Instances))
	}
	e.newborns.add(instance.ID(aws.ToString(response.Instances[0].InstanceId)))
	return started(response.Instances[0])
}

func beforeStart(err error) error {
	known := *environs.Classify(err)
	known.NothingCreated = true
	return &known
}

func started(in types.Instance) (instance.Instance, error) {
	if in.State == nil || slices.Contains(liveStates, string(in.State.Name)) {
		return convert(in), nil
	}
	why := "it was terminated"
	if in.StateReason != nil {
		why = cmp.Or(aws.ToString(in.StateReason.Message), why)
	}
	return instance.Instance{}, spentToken(errors.Errorf("instance %s ended at once: %s", aws.ToString(in.InstanceId), why))
}

func (a *account) request(ctx context.Context, params launch.Params) (*ec2.RunInstancesInput, error) {
	userData := params.Agent.UserData()
	if len(userData) > maxUserData {
		return nil, refusef(environs.Permanent, "the user data has %d bytes, and EC2 takes %d; advertise fewer addresses", len(userData), maxUserData)
	}
	o, err := parseOptions(a.given.With(params.Settings))
	if err != nil {
		return nil, refusef(environs.Permanent, "%v", err)
	}
	zone, subnet, err := a.place(ctx, params.Zone, params.Token)
	if err != nil {
		return nil, err
	}
	im, chosen, err := a.hardware(ctx, zone, params, o.spot)
	if err != nil {
		return nil, err
	}
	// Whatever the image says, the disk goes with the instance.
	disk := &types.EbsBlockDevice{DeleteOnTermination: aws.Bool(true), VolumeType: types.VolumeTypeGp3}
	if gib := max(im.rootGiB, int32((params.Constraints.RootDisk+constraints.GiB-1)/constraints.GiB)); gib > 0 {
		disk.VolumeSize = &gib
	}
	request := &ec2.RunInstancesInput{
		ClientToken: aws.String(string(params.Token)), MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
		ImageId: &im.id, InstanceType: types.InstanceType(chosen.name), SubnetId: &subnet, SecurityGroupIds: o.securityGroups,
		UserData:            aws.String(base64.StdEncoding.EncodeToString([]byte(userData))),
		BlockDeviceMappings: []types.BlockDeviceMapping{{DeviceName: &im.rootDevice, Ebs: disk}},
		MetadataOptions:     &types.InstanceMetadataOptionsRequest{HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpTokens: types.HttpTokensStateRequired},
		TagSpecifications:   tagSpecifications(params),
	}
	if o.keyPair != "" {
		request.KeyName = &o.keyPair
	}
	if strings.HasPrefix(o.instanceProfile, "arn:") {
		request.IamInstanceProfile = &types.IamInstanceProfileSpecification{Arn: &o.instanceProfile}
	} else if o.instanceProfile != "" {
		request.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &o.instanceProfile}
	}
	if o.spot {
		// A persistent request would start another instance when Croft destroys this one.
		request.InstanceMarketOptions = &types.InstanceMarketOptionsRequest{MarketType: types.MarketTypeSpot, SpotOptions: &types.SpotMarketOptions{
			SpotInstanceType: types.SpotInstanceTypeOneTime, InstanceInterruptionBehavior: types.InstanceInterruptionBehaviorTerminate,
		}}
	}
	return request, nil
}

// hardware returns an image and an instance type of one architecture. That comes
// from the constraints, an AMI, a listed type or the controller's agent, in this order.
func (a *account) hardware(ctx context.Context, zone string, params launch.Params, spot bool) (im image, chosen size, err error) {
	wanted, base := params.Constraints, cmp.Or(params.Base, defaultBase)
	if amiPattern().MatchString(base) {
		if im, err = a.image(ctx, imageQuery{base: base}); err != nil {
			return im, chosen, err
		}
		if wanted.Arch = cmp.Or(wanted.Arch, im.arch); wanted.Arch != im.arch {
			return im, chosen, refusef(environs.Permanent, "image %s is for %s, and not for %s", im.id, im.arch, wanted.Arch)
		}
	}
	var agents []string
	for _, binary := range params.Agent.Controller.Binaries {
		if binary.OS == "linux" {
			agents = append(agents, binary.Arch)
		}
	}
	if params.InstanceType != "" {
		chosen, err = a.namedSize(ctx, params.InstanceType, wanted, spot, agents)
	} else {
		wanted.Arch = cmp.Or(wanted.Arch, cmp.Or(agents...), "amd64")
		chosen, err = a.smallestSize(ctx, zone, wanted, spot)
	}
	switch {
	case err != nil:
	case !slices.Contains(agents, chosen.arch):
		err = noAgent(chosen.arch)
	case im.id == "":
		im, err = a.image(ctx, imageQuery{base: base, stream: params.ImageStream, arch: chosen.arch})
	}
	return im, chosen, err
}

func tagSpecifications(params launch.Params) (specifications []types.TagSpecification) {
	all := instance.Tags{"Name": params.Name}
	maps.Copy(all, params.Tags)
	var tags []types.Tag
	for _, key := range slices.Sorted(maps.Keys(all)) {
		tags = append(tags, types.Tag{Key: &key, Value: aws.String(all[key])})
	}
	for _, resource := range []types.ResourceType{types.ResourceTypeInstance, types.ResourceTypeVolume} {
		specifications = append(specifications, types.TagSpecification{ResourceType: resource, Tags: tags})
	}
	return specifications
}

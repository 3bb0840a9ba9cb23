package ec2

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

// EC2's limits. That on the user data applies before the data is encoded.
const (
	maxUserDataBytes = 16 << 10
	maxRootDisk      = 16 * constraints.TiB
	maxTags          = 50
	maxTagKeyChars   = 128
	maxTagValueChars = 256
)

// StartInstance implements environs.InstanceBroker.
//
// Two things make a repeated start safe. StartInstance first looks for an instance that is tagged
// with the token, and then gives the token to EC2 as the request's ClientToken. Neither is enough
// alone: the search misses an instance while lists lag, and EC2 refuses a repeated ClientToken if
// the request has changed, as it does when a newer image is published.
func (e *environ) StartInstance(ctx context.Context, params launch.Params) (instance.Instance, error) {
	a := e.account.Load()
	earlier, err := a.fetchInstances(ctx, filter("tag:"+instance.TagToken, string(params.Token)))
	if err != nil {
		return instance.Instance{}, withNothingCreated(err)
	}
	if len(earlier) > 0 {
		return startResult(earlier[0])
	}

	request, err := a.buildRunRequest(ctx, params)
	if err != nil {
		return instance.Instance{}, withNothingCreated(err)
	}
	response, err := a.api.RunInstances(ctx, request)
	if err != nil {
		return instance.Instance{}, classify(err)
	}
	if len(response.Instances) != 1 {
		return instance.Instance{}, errors.Errorf("EC2 returned %d instances for one", len(response.Instances))
	}

	started := response.Instances[0]
	e.recentStarts.add(instance.ID(aws.ToString(started.InstanceId)))
	return startResult(started)
}

// startResult returns the result of a start whose token has made an instance. The start fails if
// that instance has already been terminated.
func startResult(made types.Instance) (instance.Instance, error) {
	if !hasEnded(made) {
		return convertInstance(made), nil
	}
	cause := errors.Errorf("instance %s ended at once: %s", aws.ToString(made.InstanceId), endReason(made))
	return instance.Instance{}, spentTokenError(cause)
}

// buildRunRequest chooses a subnet, an image and an instance type, and returns the request that
// starts the instance. It creates nothing.
func (a *account) buildRunRequest(ctx context.Context, params launch.Params) (*ec2.RunInstancesInput, error) {
	userData := params.Agent.UserData()
	if len(userData) > maxUserDataBytes {
		return nil, refusalf(environs.Permanent,
			"the user data has %d bytes, and EC2 takes %d; advertise fewer addresses", len(userData), maxUserDataBytes)
	}
	if err := checkTags(tagsOf(params)); err != nil {
		return nil, refusalf(environs.Permanent, "%v; change the model's resource-tags", err)
	}
	options, err := parseMachineOptions(a.raw.With(params.Settings))
	if err != nil {
		return nil, refusalf(environs.Permanent, "%v", err)
	}
	place, err := a.choosePlacement(ctx, params.Zone, params.Token)
	if err != nil {
		return nil, err
	}
	chosenImage, chosenType, err := a.chooseHardware(ctx, place.zone, params, options.spot)
	if err != nil {
		return nil, err
	}

	request := &ec2.RunInstancesInput{
		ClientToken:         aws.String(string(params.Token)),
		MinCount:            aws.Int32(1),
		MaxCount:            aws.Int32(1),
		ImageId:             aws.String(chosenImage.id),
		InstanceType:        types.InstanceType(chosenType.name),
		SubnetId:            aws.String(place.subnetID),
		SecurityGroupIds:    options.securityGroups,
		IamInstanceProfile:  instanceProfile(options.instanceProfile),
		UserData:            aws.String(base64.StdEncoding.EncodeToString([]byte(userData))),
		BlockDeviceMappings: []types.BlockDeviceMapping{rootDisk(chosenImage, params.Constraints.RootDisk)},
		TagSpecifications:   tagSpecifications(params),
		MetadataOptions: &types.InstanceMetadataOptionsRequest{
			HttpEndpoint: types.InstanceMetadataEndpointStateEnabled,
			HttpTokens:   types.HttpTokensStateRequired,
		},
	}
	if options.keyPair != "" {
		request.KeyName = aws.String(options.keyPair)
	}
	if options.metadataHopLimit != 0 {
		request.MetadataOptions.HttpPutResponseHopLimit = aws.Int32(options.metadataHopLimit)
	}
	if options.spot {
		request.InstanceMarketOptions = oneTimeSpotRequest()
	}
	return request, nil
}

// rootDisk returns a disk of the wanted size in whole GiB, or of the image's size if that is
// larger.
func rootDisk(from image, wanted constraints.Size) types.BlockDeviceMapping {
	// Whatever the image says, the disk is deleted with the instance.
	volume := &types.EbsBlockDevice{DeleteOnTermination: aws.Bool(true), VolumeType: types.VolumeTypeGp3}
	wantedGiB := int32((wanted + constraints.GiB - 1) / constraints.GiB)
	if sizeGiB := max(from.rootGiB, wantedGiB); sizeGiB > 0 {
		volume.VolumeSize = aws.Int32(sizeGiB)
	}
	return types.BlockDeviceMapping{DeviceName: aws.String(from.rootDevice), Ebs: volume}
}

// instanceProfile refers to a profile by its name or its ARN. It returns nil for "".
func instanceProfile(nameOrARN string) *types.IamInstanceProfileSpecification {
	switch {
	case nameOrARN == "":
		return nil
	case strings.HasPrefix(nameOrARN, "arn:"):
		return &types.IamInstanceProfileSpecification{Arn: &nameOrARN}
	default:
		return &types.IamInstanceProfileSpecification{Name: &nameOrARN}
	}
}

// oneTimeSpotRequest asks for a spot instance that EC2 never replaces. A persistent request would
// start another instance when Croft destroys the first.
func oneTimeSpotRequest() *types.InstanceMarketOptionsRequest {
	return &types.InstanceMarketOptionsRequest{
		MarketType: types.MarketTypeSpot,
		SpotOptions: &types.SpotMarketOptions{
			SpotInstanceType:             types.SpotInstanceTypeOneTime,
			InstanceInterruptionBehavior: types.InstanceInterruptionBehaviorTerminate,
		},
	}
}

// tagsOf returns a start's tags, with the tag Name unless the user has set one.
func tagsOf(params launch.Params) instance.Tags {
	tags := instance.Tags{"Name": params.Name}
	maps.Copy(tags, params.Tags)
	return tags
}

// checkTags refuses the tags that EC2 would refuse. EC2's own code for most of them is one that
// stands for passing faults too, so each machine would use up its retries.
func checkTags(tags instance.Tags) error {
	if len(tags) > maxTags {
		return errors.Errorf("the instance would have %d tags, and EC2 takes %d", len(tags), maxTags)
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		switch {
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			return errors.Errorf("the tag %q begins with aws:, which EC2 reserves", key)
		case utf8.RuneCountInString(key) > maxTagKeyChars:
			return errors.Errorf("the key of the tag %q has more than EC2's %d characters", key, maxTagKeyChars)
		case utf8.RuneCountInString(tags[key]) > maxTagValueChars:
			return errors.Errorf("the value of the tag %q has more than EC2's %d characters", key, maxTagValueChars)
		}
	}
	return nil
}

// tagSpecifications gives the instance and its volumes the start's tags. The tags are sorted, so
// that a repeated start sends the same request.
func tagSpecifications(params launch.Params) []types.TagSpecification {
	values := tagsOf(params)
	var tags []types.Tag
	for _, key := range slices.Sorted(maps.Keys(values)) {
		tags = append(tags, types.Tag{Key: aws.String(key), Value: aws.String(values[key])})
	}
	return []types.TagSpecification{
		{ResourceType: types.ResourceTypeInstance, Tags: tags},
		{ResourceType: types.ResourceTypeVolume, Tags: tags},
	}
}

package ec2

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
)

// maxBatch is the most instances that EC2 lists, or terminates, in one call.
const maxBatch = 1000

// liveStates leave out an instance that is ending, which stays listed for an hour.
var liveStates = []string{"pending", "running", "stopping", "stopped"}

func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	filters := []types.Filter{filter("instance-state-name", liveStates...)}
	for _, key := range slices.Sorted(maps.Keys(e.owner)) {
		filters = append(filters, filter("tag:"+key, e.owner[key]))
	}
	found, err := e.account.Load().describe(ctx, filters...)
	if err != nil {
		return nil, err
	}
	all := make([]instance.Instance, len(found))
	for i, in := range found {
		all[i] = convert(in)
	}
	return all, nil
}

func (a *account) describe(ctx context.Context, filters ...types.Filter) (all []types.Instance, err error) {
	for pages := ec2.NewDescribeInstancesPaginator(a.api, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(maxBatch)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		for _, reservation := range page.Reservations {
			all = append(all, reservation.Instances...)
		}
	}
	return all, nil
}

func convert(from types.Instance) instance.Instance {
	in := instance.Instance{ID: instance.ID(aws.ToString(from.InstanceId)), Tags: instance.Tags{}}
	for _, tag := range from.Tags {
		in.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	if from.Placement != nil {
		in.Zone = aws.ToString(from.Placement.AvailabilityZone)
	}
	if from.State != nil && strings.HasPrefix(string(from.State.Name), "stop") {
		in.Power = instance.Off
	}
	for _, address := range []*string{from.PublicIpAddress, from.PrivateIpAddress, from.Ipv6Address} {
		if aws.ToString(address) != "" {
			in.Addresses = append(in.Addresses, *address)
		}
	}
	return in
}

// Console implements environs.ConsoleReader.
func (e *environ) Console(ctx context.Context, id instance.ID) (string, error) {
	api := e.account.Load().api
	request := &ec2.GetConsoleOutputInput{InstanceId: aws.String(string(id)), Latest: aws.Bool(true)}
	response, err := api.GetConsoleOutput(ctx, request)
	if codeOf(err) == "UnsupportedOperation" {
		request.Latest = nil // only Nitro has more than what was buffered at boot
		response, err = api.GetConsoleOutput(ctx, request)
	}
	if err != nil {
		return "", classify(err)
	}
	output, err := base64.StdEncoding.DecodeString(aws.ToString(response.Output))
	return string(output), errors.Trace(err)
}

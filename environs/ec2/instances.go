package ec2

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
)

// maxBatch is the most instances that EC2 lists, or terminates, in one call.
const maxBatch = 1000

// liveStates are all states of an instance but "shutting-down" and "terminated". EC2 goes on
// listing a terminated instance for an hour.
var liveStates = []string{"pending", "running", "stopping", "stopped"}

// Instances implements environs.InstanceBroker.
func (e *environ) Instances(ctx context.Context) ([]instance.Instance, error) {
	filters := []types.Filter{filter("instance-state-name", liveStates...)}
	for _, key := range slices.Sorted(maps.Keys(e.owner)) {
		filters = append(filters, filter("tag:"+key, e.owner[key]))
	}
	found, err := e.account.Load().fetchInstances(ctx, filters...)
	if err != nil {
		return nil, err
	}

	all := make([]instance.Instance, len(found))
	for i, ec2Instance := range found {
		all[i] = convertInstance(ec2Instance)
	}
	return all, nil
}

// fetchInstances returns every instance that matches all the filters. If any page of the list
// fails, so does the whole call.
func (a *account) fetchInstances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	var all []types.Instance
	request := &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(maxBatch)}
	pages := ec2.NewDescribeInstancesPaginator(a.api, request)
	for pages.HasMorePages() {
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

// convertInstance turns EC2's description of an instance into Croft's.
func convertInstance(from types.Instance) instance.Instance {
	converted := instance.Instance{ID: instance.ID(aws.ToString(from.InstanceId)), Tags: instance.Tags{}}
	for _, tag := range from.Tags {
		converted.Tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	if from.Placement != nil {
		converted.Zone = aws.ToString(from.Placement.AvailabilityZone)
	}
	if from.State != nil {
		state := from.State.Name
		if state == types.InstanceStateNameStopping || state == types.InstanceStateNameStopped {
			converted.Power = instance.Off
		}
	}
	for _, address := range []*string{from.PublicIpAddress, from.PrivateIpAddress, from.Ipv6Address} {
		if aws.ToString(address) != "" {
			converted.Addresses = append(converted.Addresses, *address)
		}
	}
	return converted
}

// EndReasons implements environs.EndReporter. EC2 accepts a launch before it has made the disks, so
// an instance can end at once for a limit or a key, and only its StateReason tells which.
func (e *environ) EndReasons(ctx context.Context, ids []instance.ID) (map[instance.ID]string, error) {
	const maxFilterValues = 200
	reasons := map[instance.ID]string{}
	for batch := range slices.Chunk(ids, maxFilterValues) {
		found, err := e.account.Load().fetchInstances(ctx, filter("instance-id", text.Strings(batch)...))
		if err != nil {
			return nil, err
		}
		for _, ec2Instance := range found {
			if hasEnded(ec2Instance) {
				reasons[instance.ID(aws.ToString(ec2Instance.InstanceId))] = endReason(ec2Instance)
			}
		}
	}
	return reasons, nil
}

func hasEnded(ec2Instance types.Instance) bool {
	return ec2Instance.State != nil && !slices.Contains(liveStates, string(ec2Instance.State.Name))
}

// endReason returns what EC2 says of why an instance has ended.
func endReason(ended types.Instance) string {
	const unexplained = "it was terminated"
	if ended.StateReason == nil {
		return unexplained
	}
	return cmp.Or(aws.ToString(ended.StateReason.Message), unexplained)
}

// Console implements environs.ConsoleReader.
func (e *environ) Console(ctx context.Context, id instance.ID) (string, error) {
	api := e.account.Load().api
	request := &ec2.GetConsoleOutputInput{InstanceId: aws.String(string(id)), Latest: aws.Bool(true)}
	response, err := api.GetConsoleOutput(ctx, request)
	if errorCode(err) == "UnsupportedOperation" {
		// Only instances on the Nitro hypervisor offer their latest output. The others have what
		// was buffered at boot.
		request.Latest = nil
		response, err = api.GetConsoleOutput(ctx, request)
	}
	if err != nil {
		return "", classify(err)
	}

	output, err := base64.StdEncoding.DecodeString(aws.ToString(response.Output))
	if err != nil {
		return "", errors.Trace(err)
	}
	return string(output), nil
}

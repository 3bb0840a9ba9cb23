package ec2

import (
	"context"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// Zones implements environs.Zoned. It always asks, since it is also how Croft
// learns that a credential works again.
func (e *environ) Zones(ctx context.Context) ([]string, error) {
	places, err := e.account.Load().findPlaces(ctx)
	return slices.Sorted(maps.Keys(places)), err
}

func (a *account) findSubnets(ctx context.Context) (all []types.Subnet, err error) {
	request := &ec2.DescribeSubnetsInput{SubnetIds: a.subnets}
	if len(a.subnets) == 0 {
		request.Filters = []types.Filter{filter("default-for-az", "true")}
	}
	for pages := ec2.NewDescribeSubnetsPaginator(a.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		all = append(all, page.Subnets...)
	}
	if len(all) == 0 {
		return nil, refusef(environs.Permanent, "region %s has no default VPC; name the subnets to use, as in subnets=subnet-1,subnet-2", a.region)
	}
	return all, nil
}

// findPlaces returns the subnets of each zone.
func (a *account) findPlaces(ctx context.Context) (map[string][]string, error) {
	subnets, err := a.findSubnets(ctx)
	places := map[string][]string{}
	for _, subnet := range subnets {
		zone := aws.ToString(subnet.AvailabilityZone)
		places[zone] = append(places[zone], aws.ToString(subnet.SubnetId))
		slices.Sort(places[zone])
	}
	return places, err
}

// place returns where an attempt goes. The same token always gets the same subnet.
func (a *account) place(ctx context.Context, zone string, token instance.Token) (_, subnet string, err error) {
	places, err := a.places.get(ctx, struct{}{}, a.findPlaces)
	if err != nil {
		return "", "", err
	}
	pick := func(names []string) string { return names[int(crc32.ChecksumIEEE([]byte(token))>>1)%len(names)] }
	zones := slices.Sorted(maps.Keys(places))
	if zone == "" {
		zone = pick(zones)
	}
	if len(places[zone]) == 0 {
		return "", "", refusef(environs.Capacity, "the cloud has no subnet in zone %s; %s", zone, text.Suggest(zone, zones))
	}
	return zone, pick(places[zone]), nil
}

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

// subnetsByZone has the sorted ids of the cloud's subnets in each zone. The cloud's zones are the
// zones in which it has a subnet.
type subnetsByZone map[string][]string

func (s subnetsByZone) zones() []string { return slices.Sorted(maps.Keys(s)) }

// Zones implements environs.Zoned. It bypasses the cache, since Croft also calls Zones to learn
// whether a refused credential works again.
func (e *environ) Zones(ctx context.Context) ([]string, error) {
	subnets, err := e.account.Load().fetchSubnetsByZone(ctx)
	if err != nil {
		return nil, err
	}
	return subnets.zones(), nil
}

// fetchSubnets returns the subnets that the settings name, or else those of the default VPC. It
// fails if there are none.
func (a *account) fetchSubnets(ctx context.Context) ([]types.Subnet, error) {
	request := &ec2.DescribeSubnetsInput{SubnetIds: a.subnetIDs}
	if len(a.subnetIDs) == 0 {
		request.Filters = []types.Filter{filter("default-for-az", "true")}
	}

	var all []types.Subnet
	pages := ec2.NewDescribeSubnetsPaginator(a.api, request)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		all = append(all, page.Subnets...)
	}
	if len(all) == 0 {
		return nil, refusalf(environs.Permanent,
			"region %s has no default VPC; name the subnets to use, as in subnets=subnet-1,subnet-2", a.region)
	}
	return all, nil
}

func (a *account) fetchSubnetsByZone(ctx context.Context) (subnetsByZone, error) {
	subnets, err := a.fetchSubnets(ctx)
	if err != nil {
		return nil, err
	}
	byZone := subnetsByZone{}
	for _, subnet := range subnets {
		zone := aws.ToString(subnet.AvailabilityZone)
		byZone[zone] = append(byZone[zone], aws.ToString(subnet.SubnetId))
	}
	for _, ids := range byZone {
		slices.Sort(ids)
	}
	return byZone, nil
}

// A placement says where an instance is started.
type placement struct {
	zone     string
	subnetID string
}

func (a *account) choosePlacement(ctx context.Context, zone string, token instance.Token) (placement, error) {
	subnets, err := a.subnetCache.get(ctx, struct{}{}, a.fetchSubnetsByZone)
	if err != nil {
		return placement{}, err
	}
	return subnets.choose(zone, token)
}

// choose picks a subnet in a zone, or in any zone if zone is empty. The same token always gets
// the same subnet, so that a repeated start sends the same request.
func (s subnetsByZone) choose(zone string, token instance.Token) (placement, error) {
	if zone == "" {
		zone = pickByToken(s.zones(), token)
	}
	if len(s[zone]) == 0 {
		suggestion := text.Suggest(zone, s.zones())
		return placement{}, refusalf(environs.Capacity, "the cloud has no subnet in zone %s; %s", zone, suggestion)
	}
	return placement{zone: zone, subnetID: pickByToken(s[zone], token)}, nil
}

// pickByToken spreads tokens evenly over some choices, of which there must be at least one.
func pickByToken(choices []string, token instance.Token) string {
	// Dropping a bit keeps the number positive where an int has 32 bits.
	hash := int(crc32.ChecksumIEEE([]byte(token)) >> 1)
	return choices[hash%len(choices)]
}

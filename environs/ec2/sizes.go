package ec2

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/environs"
)

// A size is an instance type.
type size struct {
	name, arch string
	cores      int
	mem        constraints.Size
	spot       bool

	// ordinary is set for one that Croft may choose unasked.
	ordinary bool
}

// families are the ordinary ones, the cheapest for their size first. The others
// have hardware that nobody should pay for by accident.
const families = "tcmr"

var ordinaryName = regexp.MustCompile(`^[` + families + `]\d+[aig]?\.[0-9]*(nano|micro|small|medium|x?large)$`)

func (s size) meets(c constraints.Value) bool {
	return s.arch != "" && (c.Arch == "" || c.Arch == s.arch) && s.cores >= c.Cores && s.mem >= c.Mem
}

// findSizes lists the region's instance types, the smallest first.
func (a *account) findSizes(ctx context.Context) (all []size, err error) {
	for pages := ec2.NewDescribeInstanceTypesPaginator(a.api, &ec2.DescribeInstanceTypesInput{MaxResults: aws.Int32(100)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		for _, info := range page.InstanceTypes {
			if info.VCpuInfo != nil && info.MemoryInfo != nil && info.ProcessorInfo != nil {
				all = append(all, describeSize(info))
			}
		}
	}
	slices.SortFunc(all, func(a, b size) int {
		return cmp.Or(cmp.Compare(a.mem, b.mem), cmp.Compare(a.cores, b.cores),
			cmp.Compare(strings.IndexByte(families, a.name[0]), strings.IndexByte(families, b.name[0])), strings.Compare(a.name, b.name))
	})
	return all, nil
}

func describeSize(info types.InstanceTypeInfo) size {
	s := size{
		name: string(info.InstanceType), cores: int(aws.ToInt32(info.VCpuInfo.DefaultVCpus)), mem: constraints.Size(aws.ToInt64(info.MemoryInfo.SizeInMiB)),
		spot:     slices.Contains(info.SupportedUsageClasses, types.UsageClassTypeSpot),
		ordinary: aws.ToBool(info.CurrentGeneration) && ordinaryName.MatchString(string(info.InstanceType)),
	}
	for arch, name := range architectures {
		if slices.Contains(info.ProcessorInfo.SupportedArchitectures, types.ArchitectureType(name)) {
			s.arch = arch
		}
	}
	return s
}

// offered returns the names of the instance types that a zone has.
func (a *account) offered(ctx context.Context, zone string) (map[string]bool, error) {
	return a.offerings.get(ctx, zone, func(ctx context.Context) (map[string]bool, error) {
		request := &ec2.DescribeInstanceTypeOfferingsInput{LocationType: types.LocationTypeAvailabilityZone, Filters: []types.Filter{filter("location", zone)}}
		names := map[string]bool{}
		for pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(a.api, request); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, classify(err)
			}
			for _, offering := range page.InstanceTypeOfferings {
				names[string(offering.InstanceType)] = true
			}
		}
		return names, nil
	})
}

// namedSize returns the type that a user listed. If it is of no use, another of
// the list may be.
func (a *account) namedSize(ctx context.Context, name string, c constraints.Value) (size, error) {
	all, err := a.sizes.get(ctx, struct{}{}, a.findSizes)
	if err != nil {
		return size{}, err
	}
	fits := func(name string) int {
		return slices.IndexFunc(all, func(s size) bool { return s.name == name && s.meets(c) })
	}
	if i := fits(name); i >= 0 {
		return all[i], nil
	}
	kind := environs.Permanent
	if slices.ContainsFunc(c.InstanceTypes, func(other string) bool { return fits(other) >= 0 }) {
		kind = environs.Capacity
	}
	if c.InstanceTypes, c.Zones, c.RootDisk = nil, nil, 0; slices.ContainsFunc(all, func(s size) bool { return s.name == name }) {
		return size{}, refusef(kind, "instance type %s does not meet %s", name, cmp.Or(c.String(), "arch=amd64 or arch=arm64"))
	}
	return size{}, refusef(kind, "region %s has no instance type %s", a.region, name)
}

// smallestSize returns the smallest ordinary type in a zone that meets the constraints.
func (a *account) smallestSize(ctx context.Context, zone string, c constraints.Value) (size, error) {
	all, err := a.sizes.get(ctx, struct{}{}, a.findSizes)
	if err != nil {
		return size{}, err
	}
	offered, err := a.offered(ctx, zone)
	if err != nil {
		return size{}, err
	}
	kind, where := environs.Permanent, "region "+a.region
	for _, s := range all {
		if !s.ordinary || !s.meets(c) || (a.spot && !s.spot) {
			continue
		}
		if offered[s.name] {
			return s, nil
		}
		kind, where = environs.Capacity, "zone "+zone
	}
	return size{}, refusef(kind, "%s has no ordinary instance type that meets %s; name one with instance-type=", where, c)
}

package ec2

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// A size is an instance type.
type size struct {
	name, arch string
	cores      int
	mem        constraints.Size
	spot       bool

	// ordinary is set for one that Croft may choose unasked.
	ordinary   bool
	hypervisor types.InstanceTypeHypervisor
}

// families are the ordinary ones, the cheapest for their size first. The others
// have hardware that nobody should pay for by accident.
const families = "tcmr"

var ordinaryName = text.Pattern(`^[` + families + `]\d+[aig]?\.[0-9]*(nano|micro|small|medium|x?large)$`)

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
		// Nitro sorts before Xen, which costs more and cannot boot every image.
		return cmp.Or(cmp.Compare(a.hypervisor, b.hypervisor), cmp.Compare(a.mem, b.mem), cmp.Compare(a.cores, b.cores),
			cmp.Compare(strings.IndexByte(families, a.name[0]), strings.IndexByte(families, b.name[0])), strings.Compare(a.name, b.name))
	})
	return all, nil
}

func describeSize(info types.InstanceTypeInfo) size {
	s := size{
		name: string(info.InstanceType), cores: int(aws.ToInt32(info.VCpuInfo.DefaultVCpus)), mem: constraints.Size(aws.ToInt64(info.MemoryInfo.SizeInMiB)),
		hypervisor: info.Hypervisor,
		spot:       slices.Contains(info.SupportedUsageClasses, types.UsageClassTypeSpot),
		ordinary:   aws.ToBool(info.CurrentGeneration) && ordinaryName().MatchString(string(info.InstanceType)),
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
func (a *account) namedSize(ctx context.Context, name string, c constraints.Value, spot bool, agents []string) (size, error) {
	all, err := a.sizes.get(ctx, struct{}{}, a.findSizes)
	if err != nil {
		return size{}, err
	}
	try := func(name string) (size, error) {
		switch i := slices.IndexFunc(all, func(s size) bool { return s.name == name }); {
		case i < 0:
			return size{}, errors.Errorf("region %s has no instance type %s", a.region, name)
		case !all[i].meets(c):
			return size{}, errors.Errorf("instance type %s does not meet %s", name, cmp.Or(constraints.Value{Arch: c.Arch, Cores: c.Cores, Mem: c.Mem}.String(), "arch=amd64"))
		case spot && !all[i].spot:
			return size{}, errors.Errorf("instance type %s has no spot instances", name)
		case !slices.Contains(agents, all[i].arch):
			return size{}, noAgent(all[i].arch)
		default:
			return all[i], nil
		}
	}
	chosen, err := try(name)
	switch {
	case err == nil:
		return chosen, nil
	case slices.ContainsFunc(c.InstanceTypes, func(other string) bool { _, err := try(other); return err == nil }):
		return size{}, refusef(environs.Capacity, "%v", err)
	}
	return size{}, refusef(environs.Permanent, "%v", err)
}

func noAgent(arch string) error {
	return refusef(environs.Permanent, "%v", launch.Controller{}.Serves(launch.Platform{OS: "linux", Arch: arch}))
}

// smallestSize returns the smallest ordinary type in a zone that meets the constraints.
func (a *account) smallestSize(ctx context.Context, zone string, c constraints.Value, spot bool) (size, error) {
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
		if !s.ordinary || !s.meets(c) || (spot && !s.spot) {
			continue
		}
		if offered[s.name] {
			return s, nil
		}
		kind, where = environs.Capacity, "zone "+zone
	}
	return size{}, refusef(kind, "%s has no ordinary instance type that meets %s; name one with instance-type=", where, c)
}

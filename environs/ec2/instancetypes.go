package ec2

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/text"
)

// An instanceType is what Croft needs to know of one of EC2's instance types.
type instanceType struct {
	name string

	// arch is the architecture, as Go names it. It is empty if Croft does not support it.
	arch string

	cores      int
	mem        constraints.Size
	hypervisor types.InstanceTypeHypervisor

	// hasSpot says that the type is also sold as spot instances.
	hasSpot bool

	// ordinary says that Croft may choose the type although no user has named it.
	ordinary bool
}

// ordinaryFamilies has the first letters of the families of ordinary types. The other families have
// special hardware, which nobody should pay for by accident.
const ordinaryFamilies = "tcmr"

// ordinaryNamePattern matches names such as "t3.nano" and "m7g.2xlarge". It leaves out bare metal,
// and variants with local disks or faster networks, such as "m5d" and "c5n".
var ordinaryNamePattern = text.Pattern(`^[` + ordinaryFamilies + `]\d+[aig]?\.[0-9]*(nano|micro|small|medium|x?large)$`)

// meets reports whether the type has the wanted architecture, and enough cores and memory.
func (t instanceType) meets(wanted constraints.Value) bool {
	if t.arch == "" {
		return false
	}
	archFits := wanted.Arch == "" || wanted.Arch == t.arch
	return archFits && t.cores >= wanted.Cores && t.mem >= wanted.Mem
}

// estimatedPrice returns about what an ordinary type costs on demand, in US cents an hour. It serves
// only to put types in order. EC2's API has no prices, and their ratios differ little among regions.
func (t instanceType) estimatedPrice() float64 {
	const (
		perCore = 3.5
		perGiB  = 0.35

		// The price of a burstable type follows its memory alone, since its cores are shared. It
		// is rounded up, so that a type with cores of its own wins where the two cost much the same.
		perBurstableGiB = 1.1
	)
	memGiB := float64(t.mem) / float64(constraints.GiB)
	if isBurstable := strings.HasPrefix(t.name, "t"); isBurstable {
		return perBurstableGiB * memGiB
	}
	return perCore*float64(t.cores) + perGiB*memGiB
}

// comparePreference sorts the type that Croft prefers first.
func comparePreference(a, b instanceType) int {
	return cmp.Or(
		// "nitro" sorts before "xen", which costs more and cannot boot every image.
		cmp.Compare(a.hypervisor, b.hypervisor),
		cmp.Compare(a.estimatedPrice(), b.estimatedPrice()),
		// Of one family and size, the earliest generation has the first name, and tends to cost least.
		cmp.Compare(a.name, b.name),
	)
}

// instanceTypes returns the region's instance types, in order of preference. The answer is cached.
func (a *account) instanceTypes(ctx context.Context) ([]instanceType, error) {
	return a.instanceTypeCache.get(ctx, struct{}{}, a.fetchInstanceTypes)
}

func (a *account) fetchInstanceTypes(ctx context.Context) ([]instanceType, error) {
	var all []instanceType
	pages := ec2.NewDescribeInstanceTypesPaginator(a.api, &ec2.DescribeInstanceTypesInput{MaxResults: aws.Int32(100)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		for _, info := range page.InstanceTypes {
			isComplete := info.VCpuInfo != nil && info.MemoryInfo != nil && info.ProcessorInfo != nil
			if isComplete {
				all = append(all, convertInstanceType(info))
			}
		}
	}
	slices.SortFunc(all, comparePreference)
	return all, nil
}

func convertInstanceType(info types.InstanceTypeInfo) instanceType {
	name := string(info.InstanceType)
	converted := instanceType{
		name:       name,
		cores:      int(aws.ToInt32(info.VCpuInfo.DefaultVCpus)),
		mem:        constraints.Size(aws.ToInt64(info.MemoryInfo.SizeInMiB)),
		hypervisor: info.Hypervisor,
		hasSpot:    slices.Contains(info.SupportedUsageClasses, types.UsageClassTypeSpot),
		ordinary:   aws.ToBool(info.CurrentGeneration) && ordinaryNamePattern().MatchString(name),
	}
	for goName, ec2Name := range ec2ArchNames {
		if slices.Contains(info.ProcessorInfo.SupportedArchitectures, types.ArchitectureType(ec2Name)) {
			converted.arch = goName
		}
	}
	return converted
}

// offeredTypes returns the set of names of the instance types that a zone offers. The answer is
// cached.
func (a *account) offeredTypes(ctx context.Context, zone string) (map[string]bool, error) {
	return a.offeringCache.get(ctx, zone, func(ctx context.Context) (map[string]bool, error) {
		return a.fetchOfferedTypes(ctx, zone)
	})
}

func (a *account) fetchOfferedTypes(ctx context.Context, zone string) (map[string]bool, error) {
	request := &ec2.DescribeInstanceTypeOfferingsInput{
		LocationType: types.LocationTypeAvailabilityZone,
		Filters:      []types.Filter{filter("location", zone)},
	}
	names := map[string]bool{}
	pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(a.api, request)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, classify(err)
		}
		for _, offering := range page.InstanceTypeOfferings {
			names[string(offering.InstanceType)] = true
		}
	}
	return names, nil
}

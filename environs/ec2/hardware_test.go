package ec2

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/environs"
)

var testCatalogue = typeCatalogue{region: "north", types: []instanceType{
	{name: "mac1.metal", cores: 1, mem: 512},
	{name: "g5.gpu", arch: "amd64", cores: 1, mem: 512, hasSpot: true},
	{name: "t3.nano", arch: "amd64", cores: 2, mem: 512, ordinary: true},
	{name: "t4g.nano", arch: "arm64", cores: 2, mem: 512, ordinary: true, hasSpot: true},
	{name: "c5.large", arch: "amd64", cores: 4, mem: 4096, ordinary: true, hasSpot: true},
	{name: "r5.large", arch: "amd64", cores: 4, mem: 16384, ordinary: true, hasSpot: true},
}}

func requirements(t *testing.T, wanted string, spot bool, agentArch string) typeRequirements {
	parsed, err := constraints.Parse(wanted)
	require.NoError(t, err)
	return typeRequirements{constraints: parsed, spot: spot, controller: launch.Controller{Binaries: []launch.Binary{
		{Platform: launch.Platform{OS: "darwin", Arch: "arm64"}},
		{Platform: launch.Platform{OS: "linux", Arch: agentArch}},
	}}}
}

// outcomeOf returns the name of a chosen type, or else "KIND: MESSAGE".
func outcomeOf(chosen instanceType, err error) string {
	if err != nil {
		return string(environs.Classify(err).Kind) + ": " + err.Error()
	}
	return chosen.name
}

func TestTheCheapestOrdinaryTypeThatFitsIsChosen(t *testing.T) {
	offered := map[string]bool{"g5.gpu": true, "t3.nano": true, "t4g.nano": true, "c5.large": true}
	for _, test := range []struct {
		wanted, agentArch, want string
		spot                    bool
	}{
		{wanted: "", agentArch: "amd64", want: "^t3.nano$"},
		{wanted: "", agentArch: "arm64", want: "^t4g.nano$"},
		{wanted: "", agentArch: "amd64", spot: true, want: "^c5.large$"},
		{wanted: "cores=2 mem=512M", agentArch: "amd64", want: "^t3.nano$"},
		{wanted: "cores=3", agentArch: "amd64", want: "^c5.large$"},
		{wanted: "mem=513M", agentArch: "amd64", want: "^c5.large$"},
		{wanted: "mem=8G", agentArch: "amd64", want: "^capacity: zone a has no ordinary instance type"},
		{wanted: "mem=32G", agentArch: "amd64", want: "^permanent: region north has no .* meets arch=amd64 mem=32G"},
		{wanted: "arch=arm64", agentArch: "amd64", want: "^permanent: the controller has no agent for linux/arm64"},
	} {
		needs := requirements(t, test.wanted, test.spot, test.agentArch)
		assert.Regexp(t, test.want, outcomeOf(testCatalogue.chooseCheapest("a", offered, needs)), "%+v", test)
	}
}

func TestANamedTypeFailsForGoodOnlyIfNoOtherOnItsListWillDo(t *testing.T) {
	for _, test := range []struct {
		wanted, want string
		spot         bool
	}{
		{wanted: "instance-type=g5.gpu", want: "^g5.gpu$"},
		{wanted: "instance-type=g5.gpu", spot: true, want: "^g5.gpu$"},
		{wanted: "instance-type=x9", want: "^permanent: region north has no instance type x9$"},
		{wanted: "instance-type=x9,t3.nano", want: "^capacity: region north has no instance type x9$"},
		{wanted: "instance-type=x9,t3.nano", spot: true, want: "^permanent: region north"},
		{wanted: "instance-type=t3.nano", spot: true, want: "^permanent: .* has no spot instances$"},
		{wanted: "instance-type=t3.nano mem=1G root-disk=9G", want: "^permanent: .* does not meet mem=1G$"},
		{wanted: "instance-type=mac1.metal", want: "^permanent: .* does not meet arch=amd64$"},
		{wanted: "instance-type=t4g.nano", want: "^permanent: the controller has no agent for linux/arm64"},
	} {
		needs := requirements(t, test.wanted, test.spot, "amd64")
		name := needs.constraints.InstanceTypes[0]
		assert.Regexp(t, test.want, outcomeOf(testCatalogue.chooseNamed(name, needs)), "%+v", test)
	}
}

func TestTypesArePreferredByHypervisorPriceAndName(t *testing.T) {
	// The comments have the prices in us-east-1, in US cents an hour. The estimate for a burstable
	// type is rounded up, so t3.xlarge comes after c5.xlarge, which costs a little more.
	const gib = constraints.GiB
	want := []instanceType{
		{name: "t3.small", hypervisor: "nitro", cores: 2, mem: 2 * gib},   // 2.08
		{name: "c7a.medium", hypervisor: "nitro", cores: 1, mem: 2 * gib}, // 5.13
		{name: "c5.large", hypervisor: "nitro", cores: 2, mem: 4 * gib},   // 8.5
		{name: "m5.large", hypervisor: "nitro", cores: 2, mem: 8 * gib},   // 9.6
		{name: "m6i.large", hypervisor: "nitro", cores: 2, mem: 8 * gib},  // 9.6
		{name: "r5.large", hypervisor: "nitro", cores: 2, mem: 16 * gib},  // 12.6
		{name: "c5.xlarge", hypervisor: "nitro", cores: 4, mem: 8 * gib},  // 17
		{name: "t3.xlarge", hypervisor: "nitro", cores: 4, mem: 16 * gib}, // 16.64
		{name: "m5.xlarge", hypervisor: "nitro", cores: 4, mem: 16 * gib}, // 19.2
		{name: "t2.nano", hypervisor: "xen", cores: 1, mem: gib / 2},      // 0.58
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, comparePreference)
	assert.Equal(t, want, got)
}

func TestOnlyCurrentTypesWithoutSpecialHardwareAreOrdinary(t *testing.T) {
	info := types.InstanceTypeInfo{
		CurrentGeneration:     aws.Bool(true),
		VCpuInfo:              &types.VCpuInfo{DefaultVCpus: aws.Int32(2)},
		MemoryInfo:            &types.MemoryInfo{SizeInMiB: aws.Int64(512)},
		ProcessorInfo:         &types.ProcessorInfo{SupportedArchitectures: []types.ArchitectureType{"i386", "x86_64"}},
		SupportedUsageClasses: []types.UsageClassType{"on-demand", "spot"},
	}
	for name, ordinary := range map[string]bool{
		"t3.nano":     true,
		"m7g.2xlarge": true,
		"m5d.large":   false,
		"p4.large":    false,
		"c5.metal":    false,
	} {
		info.InstanceType = types.InstanceType(name)
		want := instanceType{name: name, arch: "amd64", cores: 2, mem: 512, hasSpot: true, ordinary: ordinary}
		assert.Equal(t, want, convertInstanceType(info))
	}

	info.InstanceType = "t1.micro"
	info.CurrentGeneration = aws.Bool(false)
	assert.False(t, convertInstanceType(info).ordinary)
}

// Package ec2 is the type of cloud that runs machines on Amazon EC2. Begin reading at
// StartInstance, in start.go.
//
// It is not offered to other programs.
package ec2

import (
	"context"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// Provider is the type of cloud "ec2".
type Provider struct{}

// Describe implements environs.Provider.
func (Provider) Describe() environs.Description {
	return environs.Description{
		Type:   "ec2",
		Remote: func(model.Settings) bool { return true },
		Settings: []environs.Setting{
			{Name: "region", Doc: "the region, such as eu-west-1", Required: true, Fixed: true},
			{Name: "endpoint", Doc: "the URL of the EC2 API", Default: "the region's", Fixed: true},
			{
				Name:    "subnets",
				Doc:     "subnet ids, with commas; their zones are the cloud's",
				Default: "those of the default VPC",
			},
			{
				Name:        "security-groups",
				Doc:         "security group ids, with commas",
				Default:     "the VPC's default",
				Overridable: true,
			},
			{Name: "key-pair", Doc: "the name of a key pair, for SSH", Overridable: true},
			{Name: "instance-profile", Doc: "the name or ARN of an instance profile", Overridable: true},
			{Name: "spot", Doc: "true for spot instances", Default: "false", Overridable: true},
			{
				Name:        "metadata-hop-limit",
				Doc:         "how far the metadata service answers: 1 for the instance, 2 for its bridged containers too",
				Default:     "the account's or the image's",
				Overridable: true,
			},
		},
	}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	e := &environ{owner: params.Owner}
	if err := e.SetConfig(params.Config); err != nil {
		return nil, err
	}
	return e, nil
}

// An environ is the broker for one owner's instances.
type environ struct {
	owner instance.Tags

	// account is replaced as a whole when the config changes, so each call works with one config.
	account atomic.Pointer[account]

	recentStarts recentStarts
}

// An account is the way into one region with one set of settings and keys. It caches what has
// been looked up there.
type account struct {
	settings
	api *client

	// A cache whose key is struct{} holds a single value.
	subnetCache       lookupCache[struct{}, subnetsByZone]
	instanceTypeCache lookupCache[struct{}, []instanceType]
	imageCache        lookupCache[imageQuery, image]

	// offeringCache has, for each zone, the names of the instance types that the zone offers.
	offeringCache lookupCache[string, map[string]bool]
}

// SetConfig implements environs.Environ.
func (e *environ) SetConfig(config environs.Config) error {
	parsed, err := parseSettings(config.Settings, config.Secrets)
	if err != nil {
		return err
	}
	if current := e.account.Load(); current != nil && current.equal(parsed) {
		// Keeping the account keeps its caches.
		return nil
	}

	api, err := newClient(parsed)
	if err != nil {
		return err
	}
	e.account.Store(&account{settings: parsed, api: api})
	return nil
}

// HonoursTokens implements environs.Idempotent.
func (*environ) HonoursTokens() bool { return true }

// Check implements environs.Checker.
func (*environ) Check(spec machine.Spec) error {
	if _, err := parseMachineOptions(model.Settings(spec.Settings)); err != nil {
		return err
	}
	if arch := spec.Constraints.Arch; arch != "" && ec2ArchNames[arch] == "" {
		return errors.Errorf("EC2 has no instances of the architecture %s; choose from amd64, arm64", arch)
	}
	if spec.Constraints.RootDisk > maxRootDisk {
		return errors.Errorf("a root disk has at most %s", maxRootDisk)
	}
	if spec.Base == "" {
		return nil
	}
	return checkBase(spec.Base)
}

// Verify implements environs.Verifier. It checks that the subnets, the security groups and the key
// pair exist, and fit together.
func (e *environ) Verify(ctx context.Context) error {
	a := e.account.Load()
	subnets, err := a.fetchSubnets(ctx)
	if err != nil {
		return err
	}
	if err := a.verifySecurityGroups(ctx, subnets); err != nil {
		return err
	}
	return a.verifyKeyPair(ctx)
}

// verifySecurityGroups checks that each group is in the VPC of each subnet, since a start may
// choose any of the subnets.
func (a *account) verifySecurityGroups(ctx context.Context, subnets []types.Subnet) error {
	if len(a.defaults.securityGroups) == 0 {
		return nil
	}
	request := &ec2.DescribeSecurityGroupsInput{GroupIds: a.defaults.securityGroups}
	response, err := a.api.DescribeSecurityGroups(ctx, request)
	if err != nil {
		return classify(err)
	}

	for _, group := range response.SecurityGroups {
		groupVPC := aws.ToString(group.VpcId)
		for _, subnet := range subnets {
			if aws.ToString(subnet.VpcId) != groupVPC {
				return errors.Errorf("%s is not in the VPC of %s; set subnets to those of %s",
					aws.ToString(group.GroupId), aws.ToString(subnet.SubnetId), groupVPC)
			}
		}
	}
	return nil
}

func (a *account) verifyKeyPair(ctx context.Context) error {
	if a.defaults.keyPair == "" {
		return nil
	}
	_, err := a.api.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{KeyNames: []string{a.defaults.keyPair}})
	return classify(err)
}

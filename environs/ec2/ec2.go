// Package ec2 runs machines on Amazon EC2.
//
// It is not offered to other programs.
package ec2

import (
	"context"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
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
	return environs.Description{Type: "ec2", Remote: func(model.Settings) bool { return true }, Settings: []environs.Setting{
		{Name: "region", Doc: "the region, such as eu-west-1", Required: true, Fixed: true},
		{Name: "endpoint", Doc: "the URL of the EC2 API", Default: "the region's", Fixed: true},
		{Name: "subnets", Doc: "subnet ids, with commas; their zones are the cloud's", Default: "those of the default VPC"},
		{Name: "security-groups", Doc: "security group ids, with commas", Default: "the VPC's default", Overridable: true},
		{Name: "key-pair", Doc: "the name of a key pair, for SSH", Overridable: true},
		{Name: "instance-profile", Doc: "the name or ARN of an instance profile", Overridable: true},
		{Name: "spot", Doc: "true for spot instances", Default: "false", Overridable: true},
	}}
}

// Open implements environs.Provider.
func (Provider) Open(params environs.OpenParams) (environs.Environ, error) {
	e := &environ{owner: params.Owner}
	return e, e.SetConfig(params.Config)
}

type environ struct {
	owner    instance.Tags
	account  atomic.Pointer[account]
	newborns newborns
}

// An account is one set of settings and secrets, and what has been looked up with it.
type account struct {
	settings
	api *client

	places    memo[struct{}, map[string][]string]
	images    memo[imageQuery, image]
	sizes     memo[struct{}, []size]
	offerings memo[string, map[string]bool]
}

func (e *environ) SetConfig(config environs.Config) error {
	s, err := parseSettings(config.Settings, config.Secrets)
	if err != nil {
		return err
	}
	if old := e.account.Load(); old != nil && old.equal(s) {
		return nil
	}
	options := []func(*awsconfig.LoadOptions) error{awsconfig.WithRegion(s.region)}
	if s.keys.HasKeys() {
		options = append(options, awsconfig.WithCredentialsProvider(credentials.StaticCredentialsProvider{Value: s.keys}))
	}
	loaded, err := awsconfig.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return errors.Annotate(err, "cannot read the AWS config of the controller's user")
	}
	loaded.Credentials = markedCredentials{CredentialsProvider: loaded.Credentials}
	e.account.Store(&account{settings: s, api: newClient(loaded, s.endpoint)})
	return nil
}

// HonoursTokens implements environs.Idempotent.
func (*environ) HonoursTokens() bool { return true }

// Check implements environs.Checker.
func (*environ) Check(spec machine.Spec) error {
	if _, err := parseOptions(model.Settings(spec.Settings)); err != nil {
		return err
	}
	if arch := spec.Constraints.Arch; arch != "" && architectures[arch] == "" {
		return errors.Errorf("EC2 has no instances of the architecture %s; choose from amd64, arm64", arch)
	}
	if spec.Constraints.RootDisk > maxRootDisk {
		return errors.Errorf("a root disk has at most %s", maxRootDisk)
	}
	if spec.Base == "" {
		return nil
	}
	_, err := imageQuery{base: spec.Base, stream: released}.request()
	return err
}

// Verify implements environs.Verifier.
func (e *environ) Verify(ctx context.Context) error {
	a := e.account.Load()
	subnets, err := a.findSubnets(ctx)
	if err != nil {
		return err
	}
	if len(a.defaults.securityGroups) > 0 {
		found, err := a.api.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: a.defaults.securityGroups})
		if err != nil {
			return classify(err)
		}
		for _, group := range found.SecurityGroups {
			for _, subnet := range subnets {
				if aws.ToString(subnet.VpcId) != aws.ToString(group.VpcId) {
					return errors.Errorf("%s is not in the VPC of %s; set subnets to those of %s", aws.ToString(group.GroupId), aws.ToString(subnet.SubnetId), aws.ToString(group.VpcId))
				}
			}
		}
	}
	if a.defaults.keyPair == "" {
		return nil
	}
	_, err = a.api.DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{KeyNames: []string{a.defaults.keyPair}})
	return classify(err)
}

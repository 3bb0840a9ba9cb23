package ec2

import (
	"cmp"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// settings are a cloud's settings and credential, parsed and checked.
type settings struct {
	// raw has the settings as the user gave them. A start lays its machine's overrides on top.
	raw model.Settings

	region string

	// endpoint is empty for the region's usual one.
	endpoint string

	// subnetIDs is empty for the subnets of the default VPC.
	subnetIDs []string

	// defaults are the options of a machine that overrides none.
	defaults machineOptions

	// keys are empty if the cloud has no credential. The SDK then looks for keys on the
	// controller's host, in its usual places.
	keys aws.Credentials
}

// machineOptions are the settings that a machine may override.
type machineOptions struct {
	securityGroups  []string
	keyPair         string
	instanceProfile string
	spot            bool

	// metadataHopLimit is 0 to leave the limit to the account and the image.
	metadataHopLimit int32
}

func (s settings) equal(other settings) bool { return reflect.DeepEqual(s, other) }

var regionPattern = text.Pattern(`^[a-z]+(-[a-z0-9]+)*$`)

func parseSettings(raw model.Settings, secrets model.Secrets) (settings, error) {
	region := raw["region"]
	if !regionPattern().MatchString(region) {
		return settings{}, errors.Errorf("%q is not a region, such as eu-west-1", region)
	}
	endpoint := raw["endpoint"]
	if endpoint != "" && !isHTTPURL(endpoint) {
		return settings{}, errors.Errorf("the endpoint %q is not an http or https URL", endpoint)
	}
	keys, err := parseKeys(secrets)
	if err != nil {
		return settings{}, err
	}
	subnetIDs, err := parseIDs("subnet", "subnet-", raw["subnets"])
	if err != nil {
		return settings{}, err
	}
	defaults, err := parseMachineOptions(raw)
	if err != nil {
		return settings{}, err
	}

	return settings{
		raw:       raw,
		region:    region,
		endpoint:  endpoint,
		subnetIDs: subnetIDs,
		defaults:  defaults,
		keys:      keys,
	}, nil
}

func isHTTPURL(value string) bool {
	parsed, err := url.Parse(value)
	if err != nil {
		return false
	}
	return (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
}

// parseKeys reads a credential, which may be empty.
func parseKeys(secrets model.Secrets) (aws.Credentials, error) {
	keys := aws.Credentials{
		AccessKeyID:     secrets["AWS_ACCESS_KEY_ID"],
		SecretAccessKey: secrets["AWS_SECRET_ACCESS_KEY"],
		SessionToken:    secrets["AWS_SESSION_TOKEN"],
	}
	// With an incomplete credential the SDK would fall back to the controller's own identity, and
	// might start instances in another account.
	if len(secrets) > 0 && !keys.HasKeys() {
		return aws.Credentials{}, errors.New("a credential for EC2 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return keys, nil
}

func parseMachineOptions(raw model.Settings) (machineOptions, error) {
	spot, err := strconv.ParseBool(cmp.Or(raw["spot"], "false"))
	if err != nil {
		return machineOptions{}, errors.Errorf("spot is true or false, not %q", raw["spot"])
	}
	securityGroups, err := parseIDs("security group", "sg-", raw["security-groups"])
	if err != nil {
		return machineOptions{}, err
	}
	hopLimit, err := parseHopLimit(raw["metadata-hop-limit"])
	if err != nil {
		return machineOptions{}, err
	}
	return machineOptions{
		securityGroups:   securityGroups,
		keyPair:          raw["key-pair"],
		instanceProfile:  raw["instance-profile"],
		spot:             spot,
		metadataHopLimit: hopLimit,
	}, nil
}

// parseHopLimit returns 0 for "".
func parseHopLimit(value string) (int32, error) {
	const maxHopLimit = 64
	if value == "" {
		return 0, nil
	}
	limit, err := strconv.ParseInt(value, 10, 32)
	if err != nil || limit < 1 || limit > maxHopLimit {
		return 0, errors.Errorf("metadata-hop-limit is from 1 to %d, not %q", maxHopLimit, value)
	}
	return int32(limit), nil
}

// parseIDs reads a list of ids with commas, each of which must begin with prefix. The noun says
// in errors what the ids name.
func parseIDs(noun, prefix, list string) ([]string, error) {
	if list == "" {
		return nil, nil
	}
	ids, err := constraints.ParseNames(noun, list)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if !strings.HasPrefix(id, prefix) {
			return nil, errors.Errorf("%q is not the id of a %s, which begins %s", id, noun, prefix)
		}
	}
	return ids, nil
}

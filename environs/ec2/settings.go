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

type settings struct {
	given            model.Settings
	region, endpoint string
	subnets          []string

	// defaults are the cloud's own. A start has those of its machine.
	defaults options

	// keys are empty for the SDK's own chain.
	keys aws.Credentials
}

// options are the settings that a machine may override.
type options struct {
	securityGroups           []string
	keyPair, instanceProfile string
	spot                     bool
}

func (s settings) equal(other settings) bool { return reflect.DeepEqual(s, other) }

var regionPattern = text.Pattern(`^[a-z]+(-[a-z0-9]+)*$`)

func parseSettings(given model.Settings, secrets model.Secrets) (s settings, err error) {
	s = settings{
		given: given, region: given["region"], endpoint: given["endpoint"],
		keys: aws.Credentials{AccessKeyID: secrets["AWS_ACCESS_KEY_ID"], SecretAccessKey: secrets["AWS_SECRET_ACCESS_KEY"], SessionToken: secrets["AWS_SESSION_TOKEN"]},
	}
	if !regionPattern().MatchString(s.region) {
		return s, errors.Errorf("%q is not a region, such as eu-west-1", s.region)
	}
	if u, err := url.Parse(s.endpoint); s.endpoint != "" && (err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "") {
		return s, errors.Errorf("the endpoint %q is not an http or https URL", s.endpoint)
	}
	// Falling back to the controller's own identity would start instances in another account.
	if len(secrets) > 0 && !s.keys.HasKeys() {
		return s, errors.New("a credential for EC2 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if s.subnets, err = parseIDs("subnet", "subnet-", given["subnets"]); err != nil {
		return s, err
	}
	s.defaults, err = parseOptions(given)
	return s, err
}

func parseOptions(given model.Settings) (o options, err error) {
	o = options{keyPair: given["key-pair"], instanceProfile: given["instance-profile"]}
	if o.spot, err = strconv.ParseBool(cmp.Or(given["spot"], "false")); err != nil {
		return o, errors.Errorf("spot is true or false, not %q", given["spot"])
	}
	o.securityGroups, err = parseIDs("security group", "sg-", given["security-groups"])
	return o, err
}

func parseIDs(what, prefix, list string) ([]string, error) {
	if list == "" {
		return nil, nil
	}
	ids, err := constraints.ParseNames(what, list)
	for _, id := range ids {
		if !strings.HasPrefix(id, prefix) {
			return nil, errors.Errorf("%q is not the id of a %s, which begins %s", id, what, prefix)
		}
	}
	return ids, err
}

package ec2

import (
	"context"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

var kinds = map[string]environs.ErrorKind{
	"RequestLimitExceeded": environs.Throttled, "RequestResourceCountExceeded": environs.Throttled,
	"Throttling": environs.Throttled, "ThrottlingException": environs.Throttled,

	"AuthFailure": environs.Credential, "Blocked": environs.Credential, "ExpiredToken": environs.Credential,
	"InvalidClientTokenId": environs.Credential, "RequestExpired": environs.Credential, "SignatureDoesNotMatch": environs.Credential,

	// Another zone or another type may do. The limits on vCPUs are for each family.
	"InsufficientCapacity": environs.Capacity, "InsufficientFreeAddressesInSubnet": environs.Capacity,
	"InsufficientInstanceCapacity": environs.Capacity, "InsufficientVolumeCapacity": environs.Capacity,
	"InstanceLimitExceeded": environs.Capacity, "MaxSpotInstanceCountExceeded": environs.Capacity, "SpotMaxPriceTooLow": environs.Capacity,
	"UnfulfillableCapacity": environs.Capacity, "Unsupported": environs.Capacity, "VcpuLimitExceeded": environs.Capacity,

	// A policy may refuse one machine and allow the next, so that suspends no model.
	"UnauthorizedOperation": environs.Permanent, "OptInRequired": environs.Permanent, "VPCIdNotSpecified": environs.Permanent,
	"InvalidBlockDeviceMapping": environs.Permanent, "InvalidParameterCombination": environs.Permanent, "InvalidInstanceType": environs.Permanent,
	"InvalidAMIID": environs.Permanent, "InvalidGroup": environs.Permanent, "InvalidGroupId": environs.Permanent,
	"InvalidKeyPair": environs.Permanent, "InvalidSubnetID": environs.Permanent,
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// classify words an error, if there is one, and gives it its kind. EC2 has created
// nothing if it blames the request or says why it refused, unless the reason is an
// earlier request with the same token.
func classify(err error) error {
	if known, ok := errors.AsType[*environs.Error](err); ok {
		return known
	}
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	family, _, _ := strings.Cut(refusal.ErrorCode(), ".")
	kind, known := kinds[family]
	cause := errors.Errorf("%s: %s", refusal.ErrorCode(), refusal.ErrorMessage())
	if strings.HasPrefix(family, "Idempotent") {
		return spentToken(cause)
	}
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	blamed := answered && response.HTTPStatusCode() == http.StatusBadRequest
	return &environs.Error{Kind: kind, NothingCreated: known || blamed, Err: cause}
}

// spentToken is the error of a token that has made an instance, and cannot return
// it. Its kind has Croft look for that instance, and then go on with another token.
func spentToken(cause error) error {
	return &environs.Error{Kind: environs.Capacity, Err: cause}
}

func refusef(kind environs.ErrorKind, format string, args ...any) error {
	return &environs.Error{Kind: kind, NothingCreated: true, Err: errors.Errorf(format, args...)}
}

// markedCredentials give the failure of the SDK's chain its kind.
type markedCredentials struct{ aws.CredentialsProvider }

func (m markedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := m.CredentialsProvider.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		return keys, refusef(environs.Credential, "the controller has no AWS credentials: %v", err)
	}
	return keys, err
}

package ec2

import (
	"net/http"
	"strings"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

// errorKinds has the kind of each of EC2's error codes that Croft knows. A code such as
// "InvalidAMIID.NotFound" is looked up by its part before the dot.
var errorKinds = map[string]environs.ErrorKind{
	"RequestLimitExceeded":         environs.Throttled,
	"RequestResourceCountExceeded": environs.Throttled,
	"Throttling":                   environs.Throttled,
	"ThrottlingException":          environs.Throttled,

	"AuthFailure":           environs.Credential,
	"Blocked":               environs.Credential,
	"ExpiredToken":          environs.Credential,
	"InvalidClientTokenId":  environs.Credential,
	"RequestExpired":        environs.Credential,
	"SignatureDoesNotMatch": environs.Credential,

	// Another zone or another instance type may work. That holds for the account's limits too,
	// since each family of instance types has its own limit on vCPUs.
	"InstanceLimitExceeded":             environs.Capacity,
	"InsufficientCapacity":              environs.Capacity,
	"InsufficientFreeAddressesInSubnet": environs.Capacity,
	"InsufficientInstanceCapacity":      environs.Capacity,
	"InsufficientVolumeCapacity":        environs.Capacity,
	"MaxSpotInstanceCountExceeded":      environs.Capacity,
	"SpotMaxPriceTooLow":                environs.Capacity,
	"UnfulfillableCapacity":             environs.Capacity,
	"Unsupported":                       environs.Capacity,
	"VcpuLimitExceeded":                 environs.Capacity,

	// An IAM policy may refuse one machine and allow the next. So its refusal is not of the kind
	// Credential, which would suspend the whole model.
	"UnauthorizedOperation": environs.Permanent,

	"InvalidAMIID":                environs.Permanent,
	"InvalidBlockDeviceMapping":   environs.Permanent,
	"InvalidGroup":                environs.Permanent,
	"InvalidGroupId":              environs.Permanent,
	"InvalidInstanceType":         environs.Permanent,
	"InvalidKeyPair":              environs.Permanent,
	"InvalidParameterCombination": environs.Permanent,
	"InvalidSubnetID":             environs.Permanent,
	"OptInRequired":               environs.Permanent,
	"TagLimitExceeded":            environs.Permanent,
	"TagPolicyViolation":          environs.Permanent,
	"VPCIdNotSpecified":           environs.Permanent,
}

// errorCode returns the code with which EC2 has refused a call, or "" for any other error.
func errorCode(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	return ""
}

// classify turns an error of the SDK into an environs.Error with a short message. It returns nil,
// and an error that is no answer from EC2, unchanged.
func classify(err error) error {
	if classified, ok := errors.AsType[*environs.Error](err); ok {
		// The error comes from classifyingCredentials, and the SDK has wrapped it.
		return classified
	}
	apiErr, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}

	cause := errors.Errorf("%s: %s", apiErr.ErrorCode(), apiErr.ErrorMessage())
	baseCode, _, _ := strings.Cut(apiErr.ErrorCode(), ".")
	if strings.HasPrefix(baseCode, "Idempotent") {
		// An earlier request with the same token has made an instance.
		return spentTokenError(cause)
	}

	// EC2 has created nothing if it gives a known reason for its refusal, or blames the request.
	kind, isKnownCode := errorKinds[baseCode]
	if refusesOnlyTheRequest(apiErr) {
		kind = environs.Permanent
	}
	response, hasResponse := errors.AsType[*smithyhttp.ResponseError](err)
	blamesRequest := hasResponse && response.HTTPStatusCode() == http.StatusBadRequest
	return &environs.Error{Kind: kind, NothingCreated: isKnownCode || blamesRequest, Err: cause}
}

// refusesOnlyTheRequest reports whether an AuthFailure is about something that the request names,
// and not about the credential. Other machines can still start then, so the model must go on.
func refusesOnlyTheRequest(apiErr smithy.APIError) bool {
	// One such code is AuthFailure.ServiceLinkedRoleCreationNotPermitted, for a spot instance.
	if strings.HasPrefix(apiErr.ErrorCode(), "AuthFailure.") {
		return true
	}
	// An image that is not shared with the account has no code of its own.
	message := strings.ToLower(apiErr.ErrorMessage())
	return apiErr.ErrorCode() == "AuthFailure" && strings.Contains(message, "not authorized")
}

// spentTokenError is the error of a start whose token has made an instance that the start cannot
// return. Without NothingCreated, Croft first looks for that instance. The kind Capacity then has
// Croft go on at once with a new token.
func spentTokenError(cause error) error {
	return &environs.Error{Kind: environs.Capacity, Err: cause}
}

// refusalf returns an error of the given kind, which promises that nothing was created.
func refusalf(kind environs.ErrorKind, format string, args ...any) error {
	return &environs.Error{Kind: kind, NothingCreated: true, Err: errors.Errorf(format, args...)}
}

// withNothingCreated adds the promise that nothing was created to an error, and keeps its kind.
func withNothingCreated(err error) error {
	classified := environs.Classify(err)
	return &environs.Error{Kind: classified.Kind, NothingCreated: true, Err: classified.Err}
}

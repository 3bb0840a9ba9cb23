package ec2

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/juju/errors"

	"github.com/croftworks/croft/environs"
)

type (
	// A callOption changes the SDK's options for one call.
	callOption = func(*ec2.Options)

	// An apiCall is one method of the SDK's client.
	apiCall[Input, Output any] = func(context.Context, *Input, ...callOption) (*Output, error)
)

// A client has the few EC2 calls that Croft makes, as function values. It does not hold the SDK's
// client itself. If that could be reached from any interface value, the linker would keep all of
// its methods, which are a third of the binary.
type client struct {
	RunInstances           apiCall[ec2.RunInstancesInput, ec2.RunInstancesOutput]
	TerminateInstances     apiCall[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]
	StopInstances          apiCall[ec2.StopInstancesInput, ec2.StopInstancesOutput]
	StartInstances         apiCall[ec2.StartInstancesInput, ec2.StartInstancesOutput]
	GetConsoleOutput       apiCall[ec2.GetConsoleOutputInput, ec2.GetConsoleOutputOutput]
	DescribeKeyPairs       apiCall[ec2.DescribeKeyPairsInput, ec2.DescribeKeyPairsOutput]
	DescribeSecurityGroups apiCall[ec2.DescribeSecurityGroupsInput, ec2.DescribeSecurityGroupsOutput]

	// The SDK's paginators take an interface, so each of the following calls also has a method.
	images        apiCall[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	instances     apiCall[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	offerings     apiCall[ec2.DescribeInstanceTypeOfferingsInput, ec2.DescribeInstanceTypeOfferingsOutput]
	subnets       apiCall[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	instanceTypes apiCall[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
}

// newClient returns a client for the region and the keys in the settings. It does not call EC2.
func newClient(s settings) (*client, error) {
	loadOptions := []func(*awsconfig.LoadOptions) error{awsconfig.WithRegion(s.region)}
	if s.keys.HasKeys() {
		staticKeys := credentials.StaticCredentialsProvider{Value: s.keys}
		loadOptions = append(loadOptions, awsconfig.WithCredentialsProvider(staticKeys))
	}
	config, err := awsconfig.LoadDefaultConfig(context.Background(), loadOptions...)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the AWS config of the controller's user")
	}
	config.Credentials = classifyingCredentials{CredentialsProvider: config.Credentials}

	sdk := ec2.NewFromConfig(config, func(options *ec2.Options) {
		// Croft paces and repeats calls itself. A repeat that the SDK hides would also make it
		// unsafe to promise that a refused start has made nothing.
		options.Retryer = aws.NopRetryer{}
		options.RetryMaxAttempts = 0
		options.HTTPClient = bodyCopyingClient{HTTPClient: options.HTTPClient}
		if s.endpoint != "" {
			options.BaseEndpoint = aws.String(s.endpoint)
		}
	})
	return &client{
		RunInstances:           sdk.RunInstances,
		TerminateInstances:     sdk.TerminateInstances,
		StopInstances:          sdk.StopInstances,
		StartInstances:         sdk.StartInstances,
		GetConsoleOutput:       sdk.GetConsoleOutput,
		DescribeKeyPairs:       sdk.DescribeKeyPairs,
		DescribeSecurityGroups: sdk.DescribeSecurityGroups,
		images:                 sdk.DescribeImages,
		instances:              sdk.DescribeInstances,
		offerings:              sdk.DescribeInstanceTypeOfferings,
		subnets:                sdk.DescribeSubnets,
		instanceTypes:          sdk.DescribeInstanceTypes,
	}, nil
}

func (c *client) DescribeImages(
	ctx context.Context, input *ec2.DescribeImagesInput, options ...callOption,
) (*ec2.DescribeImagesOutput, error) {
	return c.images(ctx, input, options...)
}

func (c *client) DescribeInstances(
	ctx context.Context, input *ec2.DescribeInstancesInput, options ...callOption,
) (*ec2.DescribeInstancesOutput, error) {
	return c.instances(ctx, input, options...)
}

func (c *client) DescribeInstanceTypeOfferings(
	ctx context.Context, input *ec2.DescribeInstanceTypeOfferingsInput, options ...callOption,
) (*ec2.DescribeInstanceTypeOfferingsOutput, error) {
	return c.offerings(ctx, input, options...)
}

func (c *client) DescribeSubnets(
	ctx context.Context, input *ec2.DescribeSubnetsInput, options ...callOption,
) (*ec2.DescribeSubnetsOutput, error) {
	return c.subnets(ctx, input, options...)
}

func (c *client) DescribeInstanceTypes(
	ctx context.Context, input *ec2.DescribeInstanceTypesInput, options ...callOption,
) (*ec2.DescribeInstanceTypesOutput, error) {
	return c.instanceTypes(ctx, input, options...)
}

// filter returns a filter for a Describe call, which matches any of the values.
func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// A bodyCopyingClient gives the transport a copy of each request's body. The SDK closes its own
// body as soon as a response begins, which can make the transport drop the connection while the
// response is still being read.
type bodyCopyingClient struct{ ec2.HTTPClient }

// Do implements ec2.HTTPClient.
func (c bodyCopyingClient) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, errors.Trace(err)
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	return c.HTTPClient.Do(request)
}

// classifyingCredentials reports the SDK's failure to find any keys as an environs.Credential
// error, unless the search was merely canceled.
type classifyingCredentials struct{ aws.CredentialsProvider }

// Retrieve implements aws.CredentialsProvider.
func (c classifyingCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		return aws.Credentials{}, refusalf(environs.Credential, "the controller has no AWS credentials: %v", err)
	}
	return keys, err
}

package ec2

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/juju/errors"
)

type (
	option            = func(*ec2.Options)
	call[In, Out any] = func(context.Context, *In, ...option) (*Out, error)
)

// A client has the calls that Croft makes. If the SDK's client could be reached from any
// interface, the linker would keep all of its calls, which are a third of the binary.
type client struct {
	RunInstances           call[ec2.RunInstancesInput, ec2.RunInstancesOutput]
	TerminateInstances     call[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]
	GetConsoleOutput       call[ec2.GetConsoleOutputInput, ec2.GetConsoleOutputOutput]
	DescribeKeyPairs       call[ec2.DescribeKeyPairsInput, ec2.DescribeKeyPairsOutput]
	DescribeSecurityGroups call[ec2.DescribeSecurityGroupsInput, ec2.DescribeSecurityGroupsOutput]

	// The SDK's paginators want these as methods.
	images    call[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	instances call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	offerings call[ec2.DescribeInstanceTypeOfferingsInput, ec2.DescribeInstanceTypeOfferingsOutput]
	subnets   call[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	types     call[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
}

func newClient(config aws.Config, endpoint string) *client {
	sdk := ec2.NewFromConfig(config, func(o *ec2.Options) {
		// Croft paces and repeats calls itself. A hidden repeat would also make it unsafe
		// to vouch that a refused start made nothing.
		o.Retryer, o.RetryMaxAttempts, o.HTTPClient = aws.NopRetryer{}, 0, buffered{HTTPClient: o.HTTPClient}
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	return &client{
		RunInstances: sdk.RunInstances, TerminateInstances: sdk.TerminateInstances, GetConsoleOutput: sdk.GetConsoleOutput,
		DescribeKeyPairs: sdk.DescribeKeyPairs, DescribeSecurityGroups: sdk.DescribeSecurityGroups,
		images: sdk.DescribeImages, instances: sdk.DescribeInstances, offerings: sdk.DescribeInstanceTypeOfferings,
		subnets: sdk.DescribeSubnets, types: sdk.DescribeInstanceTypes,
	}
}

func (c *client) DescribeImages(ctx context.Context, in *ec2.DescribeImagesInput, options ...option) (*ec2.DescribeImagesOutput, error) {
	return c.images(ctx, in, options...)
}

func (c *client) DescribeInstances(ctx context.Context, in *ec2.DescribeInstancesInput, options ...option) (*ec2.DescribeInstancesOutput, error) {
	return c.instances(ctx, in, options...)
}

func (c *client) DescribeInstanceTypeOfferings(ctx context.Context, in *ec2.DescribeInstanceTypeOfferingsInput, options ...option) (*ec2.DescribeInstanceTypeOfferingsOutput, error) {
	return c.offerings(ctx, in, options...)
}

func (c *client) DescribeSubnets(ctx context.Context, in *ec2.DescribeSubnetsInput, options ...option) (*ec2.DescribeSubnetsOutput, error) {
	return c.subnets(ctx, in, options...)
}

func (c *client) DescribeInstanceTypes(ctx context.Context, in *ec2.DescribeInstanceTypesInput, options ...option) (*ec2.DescribeInstanceTypesOutput, error) {
	return c.types(ctx, in, options...)
}

// buffered gives the transport a copy of each request's body. The SDK closes its own
// as soon as an answer begins, which can make the transport drop the connection under it.
type buffered struct{ ec2.HTTPClient }

func (b buffered) Do(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, errors.Trace(err)
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	return b.HTTPClient.Do(request)
}

package e2e_test

import (
	"context"
	"encoding/base64"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// moto
//
// cmdMoto starts moto, which stands in for EC2, and puts its URL in $MOTO.
func cmdMoto(ts *testscript.TestScript, _ bool, _ []string) {
	moto, err := parts.StartMoto(ts.Getenv("WORK"))
	ts.Check(err)
	ts.Defer(moto.Stop)
	ts.Setenv("MOTO", moto.URL)
	for name, value := range parts.AWSEnv {
		ts.Setenv(name, value)
	}
}

// boot ID
//
// cmdBoot runs the user data of an instance, which moto only stores. The agent gets a directory in
// the home.
func cmdBoot(ts *testscript.TestScript, _ bool, args []string) {
	instanceID := args[0]
	userData := fetchUserData(ts, instanceID)

	homeDir := homeOf(ts).dir
	ts.Defer(func() { killProcessesIn(testOf(ts), homeDir) })
	agentDir := filepath.Join(homeDir, instanceID)
	ts.Check(ts.Exec("env", "CROFT_AGENT_DIR="+agentDir, "sh", "-c", userData))
}

// fetchUserData returns the user data of an instance in moto.
func fetchUserData(ts *testscript.TestScript, instanceID string) string {
	client := ec2.New(ec2.Options{
		Region:       "us-east-1",
		BaseEndpoint: aws.String(ts.Getenv("MOTO")),
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
	response, err := client.DescribeInstanceAttribute(context.Background(), &ec2.DescribeInstanceAttributeInput{
		InstanceId: aws.String(instanceID),
		Attribute:  types.InstanceAttributeNameUserData,
	})
	ts.Check(err)
	userData, err := base64.StdEncoding.DecodeString(aws.ToString(response.UserData.Value))
	ts.Check(err)
	return string(userData)
}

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

// moto starts EC2's stand-in, and puts its URL in $MOTO.
func moto(ts *testscript.TestScript, _ bool, _ []string) {
	m, err := parts.StartMoto(ts.Getenv("WORK"))
	ts.Check(err)
	ts.Defer(m.Stop)
	ts.Setenv("MOTO", m.URL)
	for name, value := range parts.AWSEnv {
		ts.Setenv(name, value)
	}
}

// boot ID runs the user data of an instance in moto, with its agent in the home.
func boot(ts *testscript.TestScript, _ bool, args []string) {
	client := ec2.New(ec2.Options{Region: "us-east-1", BaseEndpoint: aws.String(ts.Getenv("MOTO")), Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")})
	found, err := client.DescribeInstanceAttribute(context.Background(), &ec2.DescribeInstanceAttributeInput{InstanceId: &args[0], Attribute: types.InstanceAttributeNameUserData})
	ts.Check(err)
	userData, err := base64.StdEncoding.DecodeString(aws.ToString(found.UserData.Value))
	ts.Check(err)
	h := homeOf(ts)
	ts.Defer(h.reboot)
	ts.Check(ts.Exec("env", "CROFT_AGENT_DIR="+filepath.Join(h.dir, args[0]), "sh", "-c", string(userData)))
}

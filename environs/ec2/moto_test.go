package ec2_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/ec2"
	"github.com/croftworks/croft/testing/brokertest"
	"github.com/croftworks/croft/testing/parts"
)

var (
	amd64Agent = launch.Binary{Platform: launch.Platform{OS: "linux", Arch: "amd64"}}
	arm64Agent = launch.Binary{Platform: launch.Platform{OS: "linux", Arch: "arm64"}}
	controller = launch.Controller{Binaries: []launch.Binary{amd64Agent}}
)

// isolateFromAWS keeps the SDK from reading this host's AWS config, and from asking for keys.
func isolateFromAWS(t *testing.T) {
	for name, value := range parts.AWSEnv {
		t.Setenv(name, value)
	}
}

// configFor returns the config of a cloud at an endpoint. Each further setting is KEY=VALUE.
func configFor(endpoint string, settings ...string) environs.Config {
	config := environs.Config{
		Settings: model.Settings{"region": "us-east-1", "endpoint": endpoint},
		Secrets:  model.Secrets{"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"},
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config.Settings[key] = value
	}
	return config
}

// open opens a cloud whose owner is the test.
func open(t *testing.T, endpoint string, settings ...string) environs.Environ {
	environ, err := ec2.Provider{}.Open(environs.OpenParams{
		Config: configFor(endpoint, settings...),
		Owner:  instance.Tags{instance.TagOwner: t.Name()},
	})
	require.NoError(t, err)
	return environ
}

// newParams returns the parameters of a start with a new token. If the constraints list instance
// types, the start asks for the first.
func newParams(t *testing.T, wanted, base string) launch.Params {
	parsed, err := constraints.Parse(wanted)
	require.NoError(t, err)
	token := instance.NewToken()
	params := launch.Params{
		Name:        "web-0",
		Token:       token,
		Tags:        instance.Tags{instance.TagOwner: t.Name(), instance.TagToken: string(token)},
		Zone:        "us-east-1a",
		Constraints: parsed,
		Base:        base,
		ImageStream: "released",
		Agent:       launch.Agent{Controller: controller},
	}
	if len(parsed.InstanceTypes) > 0 {
		params.InstanceType = parsed.InstanceTypes[0]
	}
	return params
}

// An interceptor may answer a request in moto's place, with a status and an error code. The status
// 0 lets the request through.
type interceptor func(request url.Values) (status int, code string)

// A motoProxy stands between the broker and moto, which imitates EC2's API.
type motoProxy struct {
	moto *parts.Moto
	url  string

	// allTypes has moto list its hundreds of instance types, which takes seconds, and not just
	// three.
	allTypes atomic.Bool

	mu        sync.Mutex
	intercept interceptor

	// lastRequests has the latest request for each action.
	lastRequests map[string]url.Values

	// typeResponses caches moto's slow answers about instance types, by the request's body.
	typeResponses map[string][]byte
}

func startMotoProxy(t *testing.T) *motoProxy {
	moto, err := parts.StartMoto(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(moto.Stop)

	proxy := &motoProxy{moto: moto, lastRequests: map[string]url.Values{}, typeResponses: map[string][]byte{}}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	proxy.url = server.URL
	return proxy
}

func (p *motoProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request, _ := url.ParseQuery(string(body))
	action := request.Get("Action")

	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastRequests[action] = request
	if p.intercept != nil {
		if status, code := p.intercept(request); status != 0 {
			refuseWith(w, status, code)
			return
		}
	}

	if action == "DescribeInstanceTypes" && !p.allTypes.Load() {
		body = append(body, "&InstanceType.1=t3.nano&InstanceType.2=t4g.nano&InstanceType.3=hpc6a.48xlarge"...)
	}
	if cached, ok := p.typeResponses[string(body)]; ok {
		_, _ = w.Write(cached)
		return
	}
	response := p.forward(r, body)
	if strings.HasPrefix(action, "DescribeInstanceType") && response.Code == http.StatusOK {
		p.typeResponses[string(body)] = response.Body.Bytes()
	}
	w.WriteHeader(response.Code)
	_, _ = w.Write(response.Body.Bytes())
}

func (p *motoProxy) forward(original *http.Request, body []byte) *httptest.ResponseRecorder {
	request := httptest.NewRequest(original.Method, "/", bytes.NewReader(body))
	request.Header = original.Header
	target, _ := url.Parse(p.moto.URL)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}

	response := httptest.NewRecorder()
	proxy.ServeHTTP(response, request)
	return response
}

func (p *motoProxy) setInterceptor(intercept interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

func (p *motoProxy) lastRequest(action string) url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastRequests[action]
}

func assertNoInstances(t *testing.T, environ environs.Environ) {
	t.Helper()
	listed, err := environ.Instances(t.Context())
	require.NoError(t, err)
	assert.Empty(t, listed)
}

// The subtests share one moto, which is slow to start.
func TestAgainstMoto(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts moto")
	}
	parts.Need(t, "moto")
	isolateFromAWS(t)
	proxy := startMotoProxy(t)

	t.Run("Contract", func(t *testing.T) {
		brokertest.Run(t, brokertest.Config{
			Provider:   ec2.Provider{},
			Open:       environs.OpenParams{Config: configFor(proxy.url)},
			Controller: controller,
			Lag:        200 * time.Millisecond,
		})
	})
	t.Run("AStartHasAllThatWasSet", proxy.testStartHasSettings)
	t.Run("TheImageAndTheTypeFitTheConstraints", proxy.testHardware)
	t.Run("AMachinesOwnSpotSettingDecidesWhichTypesWillDo", proxy.testSpotOverride)
	t.Run("WhatCannotWorkIsRefusedBeforeItIsPaidFor", proxy.testRefusals)
	t.Run("ErrorCodesHaveTheirKinds", proxy.testErrorKinds)
	t.Run("NoLeakSinceAForgottenIDDoesNotSpareItsBatch", proxy.testForgottenID)
}

func (p *motoProxy) testStartHasSettings(t *testing.T) {
	vpc, err := p.moto.Client.CreateVpc(t.Context(), &sdk.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})
	require.NoError(t, err)
	subnet, err := p.moto.Client.CreateSubnet(t.Context(), &sdk.CreateSubnetInput{
		VpcId:            vpc.Vpc.VpcId,
		CidrBlock:        aws.String("10.0.1.0/24"),
		AvailabilityZone: aws.String("us-east-1a"),
	})
	require.NoError(t, err)
	group, err := p.moto.Client.CreateSecurityGroup(t.Context(), &sdk.CreateSecurityGroupInput{
		VpcId:       vpc.Vpc.VpcId,
		GroupName:   aws.String("g"),
		Description: aws.String("g"),
	})
	require.NoError(t, err)
	environ := open(t, p.url, "subnets="+*subnet.Subnet.SubnetId, "security-groups="+*group.GroupId,
		"key-pair=k", "instance-profile=runner", "spot=true", "metadata-hop-limit=2")

	zones, err := environ.(environs.Zoned).Zones(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"us-east-1a"}, zones)

	// The start fails, since moto has no such instance profile. Only the request matters here.
	params := newParams(t, "root-disk=100.5G", "")
	_, _ = environ.StartInstance(t.Context(), params)
	for key, want := range map[string]string{
		"ClientToken":                string(params.Token),
		"SubnetId":                   *subnet.Subnet.SubnetId,
		"SecurityGroupId.1":          *group.GroupId,
		"KeyName":                    "k",
		"IamInstanceProfile.Name":    "runner",
		"MetadataOptions.HttpTokens": "required",

		"MetadataOptions.HttpPutResponseHopLimit":            "2",
		"InstanceMarketOptions.SpotOptions.SpotInstanceType": "one-time",

		"BlockDeviceMapping.1.DeviceName":              "/dev/sda1",
		"BlockDeviceMapping.1.Ebs.VolumeSize":          "101",
		"BlockDeviceMapping.1.Ebs.DeleteOnTermination": "true",

		"TagSpecification.1.Tag.1.Value":  "web-0",
		"TagSpecification.2.ResourceType": "volume",
	} {
		assert.Equal(t, want, p.lastRequest("RunInstances").Get(key), key)
	}
}

func (p *motoProxy) testHardware(t *testing.T) {
	p.allTypes.Store(true)
	defer p.allTypes.Store(false)
	environ := open(t, p.url)

	for _, test := range []struct{ wanted, base, stream, wantImage, wantType string }{
		{stream: "released", wantImage: parts.UbuntuAMI, wantType: "t3.nano"},
		{
			wanted:    "cores=2 mem=4G",
			base:      "debian@12",
			stream:    "released",
			wantImage: parts.DebianAMI,
			wantType:  "t3.medium",
		},
		{wanted: "instance-type=m5.large", stream: "daily", wantImage: parts.UbuntuDailyAMI, wantType: "m5.large"},
		{wanted: "instance-type=t4g.small", stream: "released", wantImage: parts.UbuntuArmAMI, wantType: "t4g.small"},
		{wanted: "mem=2G", base: parts.UbuntuArmAMI, wantImage: parts.UbuntuArmAMI, wantType: "t4g.small"},
	} {
		params := newParams(t, test.wanted, test.base)
		params.ImageStream = test.stream
		params.Agent.Controller.Binaries = []launch.Binary{amd64Agent, arm64Agent}

		_, err := environ.StartInstance(t.Context(), params)
		require.NoError(t, err, "%+v", test)
		request := p.lastRequest("RunInstances")
		assert.Equal(t, test.wantImage, request.Get("ImageId"), "%+v", test)
		assert.Equal(t, test.wantType, request.Get("InstanceType"), "%+v", test)
	}
}

func (p *motoProxy) testSpotOverride(t *testing.T) {
	// This type is sold only on demand.
	params := newParams(t, "instance-type=hpc6a.48xlarge", "")

	params.Settings = map[string]string{"spot": "true"}
	_, err := open(t, p.url).StartInstance(t.Context(), params)
	assert.ErrorContains(t, err, "has no spot instances")

	params.Settings = map[string]string{"spot": "false"}
	_, err = open(t, p.url, "spot=true").StartInstance(t.Context(), params)
	assert.NoError(t, err)
}

func (p *motoProxy) testRefusals(t *testing.T) {
	environ := open(t, p.url)
	tooManyAddresses := newParams(t, "", "")
	tooManyAddresses.Agent.Controller.Addresses = slices.Repeat([]string{"controller.example.com:17170"}, 300)

	for want, params := range map[string]launch.Params{
		"permanent: the controller has no agent for linux/arm64": newParams(t, "arch=arm64", ""),
		"permanent: region us-east-1 has no ordinary instance":   newParams(t, "cores=4000", ""),
		"permanent: instance type t3.nano does not meet mem=8G":  newParams(t, "instance-type=t3.nano mem=8G", ""),
		"capacity: region us-east-1 has no instance type x9":     newParams(t, "instance-type=x9,t3.nano", ""),
		"permanent: region us-east-1 has no image ubuntu@10.10":  newParams(t, "", "ubuntu@10.10"),
		"permanent: image " + parts.UbuntuAMI + " is for amd64":  newParams(t, "arch=arm64", parts.UbuntuAMI),
		"capacity: the controller has no agent":                  newParams(t, "instance-type=t4g.nano,t3.nano", ""),
		"permanent: the user data has":                           tooManyAddresses,
	} {
		_, err := environ.StartInstance(t.Context(), params)
		failure := environs.Classify(err)
		assert.Contains(t, fmt.Sprintf("%s: %v", failure.Kind, err), want)
		assert.True(t, failure.NothingCreated, want)
	}
	assertNoInstances(t, environ)
}

// testErrorKinds checks that codes come through the real SDK, and that the SDK repeats no call.
// errors_test.go has the table of kinds.
func (p *motoProxy) testErrorKinds(t *testing.T) {
	defer p.setInterceptor(nil)
	environ := open(t, p.url)

	for _, test := range []struct {
		status         int
		code           string
		kind           environs.ErrorKind
		nothingCreated bool
	}{
		{status: 503, code: "RequestLimitExceeded", kind: environs.Throttled, nothingCreated: true},
		{status: 400, code: "InvalidParameterValue", kind: environs.Unclassified, nothingCreated: true},
		{status: 400, code: "IdempotentParameterMismatch", kind: environs.Capacity, nothingCreated: false},
		{status: 500, code: "InternalError", kind: environs.Unclassified, nothingCreated: false},
	} {
		var calls atomic.Int64
		p.setInterceptor(func(request url.Values) (int, string) {
			if request.Get("Action") != "RunInstances" {
				return 0, ""
			}
			calls.Add(1)
			return test.status, test.code
		})

		_, err := environ.StartInstance(t.Context(), newParams(t, "", ""))
		assert.EqualError(t, err, test.code+": No.")
		assert.Equal(t, test.kind, environs.Classify(err).Kind, test.code)
		assert.Equal(t, test.nothingCreated, environs.Classify(err).NothingCreated, test.code)
		assert.EqualValues(t, 1, calls.Load(), test.code)
	}
}

func (p *motoProxy) testForgottenID(t *testing.T) {
	const forgottenID = "i-0123456789abcdef0"
	defer p.setInterceptor(nil)
	environ := open(t, p.url)
	batch := []instance.ID{forgottenID}
	var lastParams launch.Params
	for range 3 {
		lastParams = newParams(t, "", "")
		started, err := environ.StartInstance(t.Context(), lastParams)
		require.NoError(t, err)
		batch = append(batch, started.ID)
	}

	// When a policy refuses every termination, only the forgotten id counts as gone.
	p.setInterceptor(func(request url.Values) (int, string) {
		if request.Get("Action") == "TerminateInstances" {
			return http.StatusForbidden, "UnauthorizedOperation"
		}
		return 0, ""
	})
	assert.NoError(t, environ.DestroyInstances(t.Context(), batch[:1]))
	assert.Error(t, environ.DestroyInstances(t.Context(), batch))

	// A new instance does not count as gone, although EC2 neither terminates nor lists it yet.
	p.setInterceptor(func(request url.Values) (int, string) {
		if request.Get("Action") == "TerminateInstances" {
			return http.StatusBadRequest, "InvalidInstanceID.NotFound"
		}
		return http.StatusOK, "" // which reads as an empty list
	})
	assert.ErrorContains(t, environ.DestroyInstances(t.Context(), batch[1:2]), "has just started")

	// When EC2 refuses each batch that has the forgotten id, the others are still terminated.
	p.setInterceptor(func(request url.Values) (int, string) {
		if request.Get("Action") == "TerminateInstances" && strings.Contains(request.Encode(), forgottenID) {
			return http.StatusBadRequest, "InvalidInstanceID.NotFound"
		}
		return 0, ""
	})
	require.NoError(t, environ.DestroyInstances(t.Context(), batch))
	assertNoInstances(t, environ)

	// The token of a terminated instance is spent.
	_, err := environ.StartInstance(t.Context(), lastParams)
	assert.Equal(t, environs.Capacity, environs.Classify(err).Kind)
}

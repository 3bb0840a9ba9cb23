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
	keys       = model.Secrets{"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
	controller = launch.Controller{Binaries: []launch.Binary{{Platform: launch.Platform{OS: "linux", Arch: "amd64"}}}}
)

// A tap stands between the broker and moto. It notes each request, refuses those
// that it is told to, and remembers what is slow and never changes.
type tap struct {
	moto *parts.Moto
	url  string

	mu        sync.Mutex
	last      map[string]url.Values
	catalogue map[string][]byte
	refuse    func(request url.Values) (status int, code string)

	// allTypes has moto list its hundreds of instance types, which take seconds to read, and not a few.
	allTypes atomic.Bool
}

func (p *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request, _ := url.ParseQuery(string(body))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last[request.Get("Action")] = request
	if p.refuse != nil {
		if status, code := p.refuse(request); status != 0 {
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, "<Response><Errors><Error><Code>%s</Code><Message>No.</Message></Error></Errors></Response>", code)
			return
		}
	}
	if request.Get("Action") == "DescribeInstanceTypes" && !p.allTypes.Load() {
		body = append(body, "&InstanceType.1=t3.nano&InstanceType.2=t4g.nano&InstanceType.3=hpc6a.48xlarge"...)
	}
	if known, ok := p.catalogue[string(body)]; ok {
		_, _ = w.Write(known)
		return
	}
	forwarded, answer := httptest.NewRequest(r.Method, "/", bytes.NewReader(body)), httptest.NewRecorder()
	forwarded.Header = r.Header
	target, _ := url.Parse(p.moto.URL)
	(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}).ServeHTTP(answer, forwarded)
	if strings.HasPrefix(request.Get("Action"), "DescribeInstanceType") && answer.Code == http.StatusOK {
		p.catalogue[string(body)] = answer.Body.Bytes()
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

func (p *tap) refusing(refuse func(url.Values) (int, string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refuse = refuse
}

func (p *tap) sent(action string) url.Values {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last[action]
}

func (p *tap) config(pairs ...string) environs.Config {
	settings := model.Settings{"region": "us-east-1", "endpoint": p.url}
	for pair := range slices.Chunk(pairs, 2) {
		settings[pair[0]] = pair[1]
	}
	return environs.Config{Settings: settings, Secrets: keys}
}

func (p *tap) open(t *testing.T, pairs ...string) environs.Environ {
	environ, err := ec2.Provider{}.Open(environs.OpenParams{Config: p.config(pairs...), Owner: instance.Tags{instance.TagOwner: t.Name()}})
	require.NoError(t, err)
	return environ
}

func params(t *testing.T, wanted, base string) launch.Params {
	c, err := constraints.Parse(wanted)
	require.NoError(t, err)
	token := instance.NewToken()
	return launch.Params{
		Name: "web-0", Token: token, Tags: instance.Tags{instance.TagOwner: t.Name(), instance.TagToken: string(token)}, Zone: "us-east-1a",
		Constraints: c, InstanceType: append(c.InstanceTypes, "")[0], Base: base, ImageStream: "released", Agent: launch.Agent{Controller: controller},
	}
}

func TestAgainstMoto(t *testing.T) {
	parts.Need(t, "moto")
	for name, value := range parts.AWSEnv {
		t.Setenv(name, value)
	}
	moto, err := parts.StartMoto(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(moto.Stop)
	p := &tap{moto: moto, last: map[string]url.Values{}, catalogue: map[string][]byte{}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL

	t.Run("Contract", func(t *testing.T) {
		brokertest.Run(t, brokertest.Config{Provider: ec2.Provider{}, Open: environs.OpenParams{Config: p.config()}, Controller: controller, Lag: 200 * time.Millisecond})
	})
	t.Run("AStartHasAllThatWasSet", p.startHasSettings)
	t.Run("TheImageAndTheTypeFitTheConstraints", p.hardware)
	t.Run("AMachinesOwnSpotSettingDecidesWhichTypesWillDo", p.spotOverride)
	t.Run("WhatCannotWorkIsRefusedBeforeItIsPaidFor", p.refusals)
	t.Run("ErrorCodesHaveTheirKinds", p.kinds)
	t.Run("NoLeakSinceAForgottenIDDoesNotSpareItsBatch", p.forgottenID)
}

func (p *tap) startHasSettings(t *testing.T) {
	vpc, err := p.moto.Client.CreateVpc(t.Context(), &sdk.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})
	require.NoError(t, err)
	subnet, err := p.moto.Client.CreateSubnet(t.Context(), &sdk.CreateSubnetInput{VpcId: vpc.Vpc.VpcId, CidrBlock: aws.String("10.0.1.0/24"), AvailabilityZone: aws.String("us-east-1a")})
	require.NoError(t, err)
	group, err := p.moto.Client.CreateSecurityGroup(t.Context(), &sdk.CreateSecurityGroupInput{VpcId: vpc.Vpc.VpcId, GroupName: aws.String("g"), Description: aws.String("g")})
	require.NoError(t, err)
	environ := p.open(t, "subnets", *subnet.Subnet.SubnetId, "security-groups", *group.GroupId, "key-pair", "k", "instance-profile", "runner", "spot", "true")
	if zones, err := environ.(environs.Zoned).Zones(t.Context()); err != nil || !slices.Equal(zones, []string{"us-east-1a"}) {
		t.Error(zones, err)
	}
	start := params(t, "root-disk=100.5G", "")
	_, _ = environ.StartInstance(t.Context(), start) // moto has no such profile
	for key, want := range map[string]string{
		"ClientToken": string(start.Token), "SubnetId": *subnet.Subnet.SubnetId, "SecurityGroupId.1": *group.GroupId, "KeyName": "k",
		"IamInstanceProfile.Name": "runner", "InstanceMarketOptions.SpotOptions.SpotInstanceType": "one-time", "MetadataOptions.HttpTokens": "required",
		"BlockDeviceMapping.1.DeviceName": "/dev/sda1", "BlockDeviceMapping.1.Ebs.VolumeSize": "101", "BlockDeviceMapping.1.Ebs.DeleteOnTermination": "true",
		"TagSpecification.1.Tag.1.Value": "web-0", "TagSpecification.2.ResourceType": "volume",
	} {
		if got := p.sent("RunInstances").Get(key); got != want {
			t.Errorf("%s is %q, not %q", key, got, want)
		}
	}
}

func (p *tap) hardware(t *testing.T) {
	p.allTypes.Store(true)
	defer p.allTypes.Store(false)
	environ := p.open(t)
	for _, c := range []struct{ wanted, base, stream, image, size string }{
		{wanted: "", base: "", stream: "released", image: parts.UbuntuAMI, size: "t3.nano"},
		{wanted: "cores=2 mem=4G", base: "debian@12", stream: "released", image: parts.DebianAMI, size: "t3.medium"},
		{wanted: "instance-type=m5.large", base: "ubuntu@24.04", stream: "daily", image: parts.UbuntuDailyAMI, size: "m5.large"},
		{wanted: "instance-type=t4g.small", base: "", stream: "released", image: parts.UbuntuArmAMI, size: "t4g.small"},
		{wanted: "mem=2G", base: parts.UbuntuArmAMI, stream: "any", image: parts.UbuntuArmAMI, size: "c6g.medium"},
	} {
		start := params(t, c.wanted, c.base)
		start.ImageStream, start.Agent.Controller.Binaries = c.stream, append(slices.Clone(controller.Binaries), launch.Binary{Platform: launch.Platform{OS: "linux", Arch: "arm64"}})
		_, err := environ.StartInstance(t.Context(), start)
		if sent := p.sent("RunInstances"); err != nil || sent.Get("ImageId") != c.image || sent.Get("InstanceType") != c.size {
			t.Errorf("%+v: %s, %s, %v", c, sent.Get("ImageId"), sent.Get("InstanceType"), err)
		}
	}
}

func (p *tap) spotOverride(t *testing.T) {
	start := params(t, "instance-type=hpc6a.48xlarge", "") // which is only sold on demand
	start.Settings = map[string]string{"spot": "true"}
	if _, err := p.open(t).StartInstance(t.Context(), start); err == nil || !strings.Contains(err.Error(), "has no spot instances") {
		t.Error(err)
	}
	start.Settings = map[string]string{"spot": "false"}
	_, err := p.open(t, "spot", "true").StartInstance(t.Context(), start)
	require.NoError(t, err)
}

func (p *tap) refusals(t *testing.T) {
	environ, talkative := p.open(t), params(t, "", "")
	talkative.Agent.Controller.Addresses = slices.Repeat([]string{"controller.example.com:17170"}, 300)
	for want, start := range map[string]launch.Params{
		"permanent: the controller has no agent for linux/arm64": params(t, "arch=arm64", ""),
		"permanent: region us-east-1 has no ordinary instance":   params(t, "cores=4000", ""),
		"permanent: instance type t3.nano does not meet mem=8G":  params(t, "instance-type=t3.nano mem=8G", ""),
		"capacity: region us-east-1 has no instance type x9":     params(t, "instance-type=x9,t3.nano", ""),
		"permanent: region us-east-1 has no image ubuntu@10.10":  params(t, "", "ubuntu@10.10"),
		"permanent: image " + parts.UbuntuAMI + " is for amd64":  params(t, "arch=arm64", parts.UbuntuAMI),
		"capacity: the controller has no agent":                  params(t, "instance-type=t4g.nano,t3.nano", ""),
		"permanent: the user data has":                           talkative,
	} {
		_, err := environ.StartInstance(t.Context(), start)
		if known := environs.Classify(err); !strings.HasPrefix(fmt.Sprintf("%s: %v", known.Kind, err), want) || !known.NothingCreated {
			t.Errorf("%s: %+v", want, *known)
		}
	}
	if listed, err := environ.Instances(t.Context()); len(listed) > 0 || err != nil {
		t.Error(listed, err)
	}
}

func (p *tap) kinds(t *testing.T) {
	defer p.refusing(nil)
	environ := p.open(t)
	for _, c := range []struct {
		status         int
		code           string
		kind           environs.ErrorKind
		nothingCreated bool
	}{
		{status: 503, code: "RequestLimitExceeded", kind: environs.Throttled, nothingCreated: true}, {status: 500, code: "InsufficientInstanceCapacity", kind: environs.Capacity, nothingCreated: true},
		{status: 401, code: "AuthFailure", kind: environs.Credential, nothingCreated: true}, {status: 400, code: "InvalidAMIID.NotFound", kind: environs.Permanent, nothingCreated: true},
		{status: 400, code: "InvalidParameterValue", kind: environs.Unclassified, nothingCreated: true},
		{status: 400, code: "IdempotentParameterMismatch", kind: environs.Capacity, nothingCreated: false}, {status: 500, code: "InternalError", kind: environs.Unclassified, nothingCreated: false},
	} {
		calls := 0
		p.refusing(func(request url.Values) (int, string) {
			if request.Get("Action") != "RunInstances" {
				return 0, ""
			}
			calls++
			return c.status, c.code
		})
		_, err := environ.StartInstance(t.Context(), params(t, "", ""))
		p.refusing(nil)
		if known := environs.Classify(err); known.Kind != c.kind || known.NothingCreated != c.nothingCreated || calls != 1 || known.Error() != c.code+": No." {
			t.Errorf("%s, after %d calls: %+v", c.code, calls, *known)
		}
	}
}

func (p *tap) forgottenID(t *testing.T) {
	const forgotten = "i-0123456789abcdef0"
	environ, ids := p.open(t), []instance.ID{forgotten}
	var start launch.Params
	for range 3 {
		start = params(t, "", "")
		in, err := environ.StartInstance(t.Context(), start)
		require.NoError(t, err)
		ids = append(ids, in.ID)
	}
	defer p.refusing(nil)
	p.refusing(func(request url.Values) (int, string) {
		if request.Get("Action") == "TerminateInstances" {
			return 403, "UnauthorizedOperation"
		}
		return 0, ""
	})
	require.NoError(t, environ.DestroyInstances(t.Context(), ids[:1]))
	if err := environ.DestroyInstances(t.Context(), ids); err == nil {
		t.Error("instances that run count as gone")
	}
	p.refusing(func(request url.Values) (int, string) {
		if request.Get("Action") == "TerminateInstances" {
			return 400, "InvalidInstanceID.NotFound"
		}
		return 200, "" // a list that has nothing
	})
	if err := environ.DestroyInstances(t.Context(), ids[1:2]); err == nil || !strings.Contains(err.Error(), "has just started") {
		t.Errorf("an instance that EC2 does not show yet: %v", err)
	}
	p.refusing(func(request url.Values) (int, string) {
		if request.Get("Action") == "TerminateInstances" && strings.Contains(request.Encode(), forgotten) {
			return 400, "InvalidInstanceID.NotFound"
		}
		return 0, ""
	})
	require.NoError(t, environ.DestroyInstances(t.Context(), ids))
	if listed, err := environ.Instances(t.Context()); len(listed) > 0 || err != nil {
		t.Error(listed, err)
	}
	if in, err := environ.StartInstance(t.Context(), start); environs.Classify(err).Kind != environs.Capacity {
		t.Errorf("the token of a terminated instance gives %v, %v", in, err)
	}
}

func TestAListIsWholeOrFails(t *testing.T) {
	for name, value := range parts.AWSEnv {
		t.Setenv(name, value)
	}
	var breaks bool
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := r.FormValue("NextToken")
		if page != "" && breaks {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		_, _ = fmt.Fprintf(w, `<DescribeInstancesResponse><nextToken>%s</nextToken><reservationSet><item><instancesSet><item><instanceId>i-%s</instanceId>
			<instanceState><name>stopped</name></instanceState></item></instancesSet></item></reservationSet></DescribeInstancesResponse>`,
			map[string]string{"": "2"}[page], page)
	}))
	defer pages.Close()
	environ := (&tap{url: pages.URL}).open(t)
	if listed, err := environ.Instances(t.Context()); err != nil || len(listed) != 2 || listed[1].ID != "i-2" || listed[1].Power != instance.Off {
		t.Error(listed, err)
	}
	breaks = true
	if listed, err := environ.Instances(t.Context()); err == nil || listed != nil {
		t.Error(listed, err)
	}
}

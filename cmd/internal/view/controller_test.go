package view

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/diagnosis"
)

func TestWorkerTreeDrawsItsBranches(t *testing.T) {
	root := &croftv1.Worker{Name: "engine", State: "started", Workers: []*croftv1.Worker{
		{Name: "models", State: "started", Workers: []*croftv1.Worker{
			{Name: "task", State: "started", Gauges: map[string]int32{"waiting": 2, "calls": 1}},
		}},
		{Name: "api", State: "stopped", Restarts: 3, LastError: "no port", Workers: []*croftv1.Worker{
			{Name: "tls", State: "stopped"},
		}},
	}}

	var written strings.Builder
	WorkerTree(&written, root)

	assert.Equal(t, `WORKER      STATE    RESTARTS  DETAIL
engine      started  0
├─ models   started  0
│  └─ task  started  0         calls=1 waiting=2
└─ api      stopped  3         last error: no port
   └─ tls   stopped  0
`, written.String())
}

func TestListsHaveAWordOrADashForWhatIsNotSet(t *testing.T) {
	tests := []struct {
		print func(io.Writer)
		want  string
	}{{
		print: func(w io.Writer) {
			hub := &croftv1.Controller{Name: "hub", Status: "up", Version: "1", Addresses: []string{"a:1", "b:1"}}
			Controllers(w, []*croftv1.Controller{hub})
		},
		want: "CONTROLLER|STATUS|VERSION|ADDRESSES|MODELS\nhub|up|1|a:1,b:1|-",
	}, {
		print: func(w io.Writer) {
			Binaries(w, []*croftv1.AgentBinary{{Version: "1", Os: "linux", Arch: "arm64", Current: true, Sha256: "ab"}})
		},
		want: "VERSION|PLATFORM|CURRENT|SHA-256\n1|linux/arm64|yes|ab",
	}, {
		print: func(w io.Writer) { Clouds(w, []*croftv1.Cloud{{Name: "lab", Type: "lxd"}}) },
		want:  "CLOUD|TYPE|CREDENTIAL|CONTROLLER\nlab|lxd|-|any",
	}, {
		print: func(w io.Writer) {
			Credentials(w, []*croftv1.Credential{{Name: "aws", Keys: []string{"A", "B"}, Plain: []string{"B"}}})
		},
		want: "CREDENTIAL|KEYS|GRANTED TO|PLAIN\naws|A, B|-|B",
	}, {
		print: func(w io.Writer) { Tokens(w, []*croftv1.Token{{Name: "ada", Role: "viewer", Created: noon()}}) },
		want:  "TOKEN|ROLE|MODELS|TAGS|CREATED|EXPIRES|CONTROLLER|GRANTS\nada|viewer|-|-|2030-01-31T12:00:00Z|never|-|-",
	}, {
		print: func(w io.Writer) {
			Audit(w, []*croftv1.AuditEntry{{Time: noon(), Token: "ada", From: "::1", Action: "backup", Detail: "whole"}})
		},
		want: "TIME|TOKEN|FROM|MODEL|ACTION|DETAIL\n2030-01-31T12:00:00Z|ada|::1|-|backup|whole",
	}}
	for _, test := range tests {
		assert.Equal(t, "\n"+test.want+"\n", printed(test.print))
	}
}

func TestCallerIsShownWithTheControllerThatAnswered(t *testing.T) {
	caller := &croftv1.Token{Name: "ada", Role: "viewer", Models: []string{"ci", "lab"}}
	controller := &croftv1.GetControllerResponse{Name: "hub", Caller: caller}

	assert.Equal(t, "\nToken|ada\nRole|viewer\nModels|ci,lab\nController|hub at hub:1\n",
		printed(func(w io.Writer) { Caller(w, controller, "hub:1") }))
}

func TestCloudsSettingsAreSorted(t *testing.T) {
	cloud := &croftv1.Cloud{Name: "lab", Type: "lxd", Settings: map[string]string{"b": "2", "a": "1"}}
	assert.Equal(t, "\nCloud|lab\nType|lxd\nSetting|a=1\nSetting|b=2\n", printed(func(w io.Writer) { Cloud(w, cloud) }))
}

func TestEveryCloudTypeHasARow(t *testing.T) {
	types := []*croftv1.CloudType{
		{Type: "process"},
		{Type: "ec2", Settings: []*croftv1.CloudSetting{
			{Name: "region", Required: true, Description: "where"},
			{Name: "spot", Default: "false", Overridable: true, Description: "cheap"},
		}},
	}

	assert.Equal(t, `
TYPE|SETTING|DEFAULT|POOLS|MEANS
process|-
ec2|region|(required)|-|where
ec2|spot|false|override|cheap
`, printed(func(w io.Writer) { CloudTypes(w, types) }))
}

func TestRuleResultHasItsMessageIfThereIsOne(t *testing.T) {
	assert.Equal(t, "\npassed|lists\nskipped|zones: it has none\n", printed(func(w io.Writer) {
		RuleResult(w, &croftv1.CheckCloudResponse{Result: "passed", Rule: "lists"})
		RuleResult(w, &croftv1.CheckCloudResponse{Result: "skipped", Rule: "zones", Message: "it has none"})
	}))
}

func TestFixIsShownBelowItsFinding(t *testing.T) {
	findings := []diagnosis.Finding{
		{Check: "disk", Verdict: diagnosis.OK, Message: "room"},
		{Check: "runc", Verdict: diagnosis.Warning, Message: "old", Fix: "upgrade"},
	}

	assert.Equal(t, `
CHECK|STATUS|MESSAGE
disk|ok|room
runc|warning|old
                to mend it: upgrade
`, printed(func(w io.Writer) { Findings(w, findings) }))
}

func TestExecutorsShowWhatTheyOffer(t *testing.T) {
	executors := []*croftv1.Executor{{
		Name: "lab",
		Id:   "lab/a",
		Tags: map[string]string{"site": "lab"},
		Offer: &croftv1.Offer{
			Place:       "a",
			Run:         "r1",
			Host:        "one",
			Jobs:        []string{"7"},
			Concurrency: 4,
			Kinds:       []string{"plan", "apply"},
			Engines:     []*croftv1.Engine{{Name: "tofu", Version: "1.9.0"}},
			Downloads:   true,
			Sandbox:     true,
		},
	}, {
		Name:  "old",
		Offer: &croftv1.Offer{Place: "b", Host: "two", Kinds: []string{"plan"}, Draining: true, SandboxError: "no bwrap"},
	}}

	assert.Equal(t, `
EXECUTOR|HOST|STATUS|JOBS|TAGS|KINDS|ENGINES|SANDBOX
lab/a|one|ready|1/4|site=lab|plan,apply|tofu 1.9.0, downloads|yes
old/b|two|stopping|0/0|-|plan|-|broken
`, printed(func(w io.Writer) { Executors(w, executors) }))

	data := asJSON(t, ExecutorsData(executors[:1]))
	for _, field := range []string{`"id":"lab/a"`, `"name":"lab"`, `"host":"one"`, `"tags":{"site":"lab"}`} {
		assert.Contains(t, data, field)
	}
	assert.NotContains(t, data, `"run"`)
}

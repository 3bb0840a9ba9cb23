package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/diagnosis"
)

func TestControllerOfAnotherVersionIsAWarning(t *testing.T) {
	controller := &croftv1.GetControllerResponse{Name: "hub", Version: "1.0.0"}

	assert.Equal(t, passed("controller", "hub answers at hub:1, and is version 1.0.0"),
		judgeVersion(controller, "hub:1", "1.0.0"))

	finding := judgeVersion(controller, "hub:1", "1.1.0")
	assert.Equal(t, diagnosis.Warning, finding.Verdict)
	assert.Contains(t, finding.Fix, "this croft is 1.1.0")
}

func TestEnginesPassOnlyIfSomeExecutorHasOne(t *testing.T) {
	tofu := &croftv1.Engine{Name: "tofu", Version: "1.9.0"}
	terraform := &croftv1.Engine{Name: "terraform", Version: "1.5.7"}
	tests := []struct {
		offers      []*croftv1.Offer
		wantVerdict diagnosis.Verdict
		wantMessage string
	}{{
		wantVerdict: diagnosis.Warning,
		wantMessage: "no executor is connected, so jobs would wait",
	}, {
		offers:      []*croftv1.Offer{{}},
		wantVerdict: diagnosis.Warning,
		wantMessage: "no executor has one, or may download one",
	}, {
		offers:      []*croftv1.Offer{{Downloads: true}, {}},
		wantVerdict: diagnosis.Warning,
		wantMessage: "no executor has one, so the first job would download tofu",
	}, {
		offers:      []*croftv1.Offer{{Engines: []*croftv1.Engine{tofu, terraform}}, {Engines: []*croftv1.Engine{tofu}}},
		wantVerdict: diagnosis.OK,
		wantMessage: "the executors have terraform 1.5.7, tofu 1.9.0",
	}}
	for _, test := range tests {
		var executors []*croftv1.Executor
		for _, offer := range test.offers {
			executors = append(executors, &croftv1.Executor{Offer: offer})
		}

		finding := judgeEngines(executors)

		assert.Equal(t, test.wantVerdict, finding.Verdict)
		assert.Equal(t, test.wantMessage, finding.Message)
	}
}

func TestOnlyABrokenSandboxHasAFinding(t *testing.T) {
	executors := []*croftv1.Executor{
		{Id: "good", Offer: &croftv1.Offer{Sandbox: true}},
		{Id: "bad", Offer: &croftv1.Offer{SandboxError: "no bwrap; install it"}},
	}
	want := warning("sandbox", "executor bad refuses plans and applies: no bwrap", "install it")
	assert.Equal(t, []diagnosis.Finding{want}, judgeSandboxes(executors))
}

func TestCloudsErrorOutranksItsWarnings(t *testing.T) {
	cloud := &croftv1.Cloud{Name: "lab", Type: "lxd"}
	warnings := []string{"old; upgrade", "slow; wait"}
	const fix = "mend the cause, or change its settings with: croft cloud set lab KEY=VALUE"

	assert.Equal(t, passed("cloud lab", "the type lxd works"), judgeCloud(cloud, &croftv1.DiagnoseCloudResponse{}))
	assert.Equal(t, warning("cloud lab", "old; slow", "upgrade; wait"),
		judgeCloud(cloud, &croftv1.DiagnoseCloudResponse{Warnings: warnings}))

	refused := &croftv1.DiagnoseCloudResponse{Error: "refused", Warnings: warnings}
	assert.Equal(t, failed("cloud lab", "refused", fix), judgeCloud(cloud, refused))

	cloud.Credential = "key"
	assert.Equal(t, fix+"; or its credential with: croft credential set key", judgeCloud(cloud, refused).Fix)
}

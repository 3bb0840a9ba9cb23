package cluster

import (
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simforge"
)

// A simulated runner is slow in the places where a real one can lose a job.
const (
	runnerPollInterval = time.Second

	// jobSetUpTime is how long a runner has its job before it makes the busy file. It is longer than drain-timeout.
	jobSetUpTime = 40 * time.Second
)

// AddForge gives the cluster its one forge, and the model a credential for that with the name "forge".
func (h *Harness) AddForge(forgeType ci.Type) *simforge.Forge {
	h.t.Helper()
	added := simforge.New(forgeType)
	h.forge.Store(added)
	change := state.CredentialChange{Secrets: model.Secrets{"FORGE_TOKEN": simforge.Token}, Grants: []string{model.DefaultName}}
	h.Must(h.State().SetCredential(h.t.Context(), "forge", change))
	return added
}

// forgeTransport takes the calls of one run of the controller to the cluster's forge.
type forgeTransport struct {
	cluster *Cluster
	run     *Controller
}

func (t forgeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.run.Crashed() {
		return nil, errors.New("the controller has crashed")
	}
	response, err := t.cluster.forge.Load().RoundTrip(request)

	// The answer takes a moment, in which the controller can crash.
	time.Sleep(50 * time.Millisecond)
	if err == nil && t.run.Crashed() {
		return nil, errors.New("the controller has crashed")
	}
	return response, err
}

var runnerSecretPattern = regexp.MustCompile(`runner-secret-([0-9]+)-end`)

// runnerIn returns the runner whose credential a script is started with, or 0.
func runnerIn(launch work.Launch) ci.RunnerID {
	for _, value := range launch.Env {
		if parts := runnerSecretPattern.FindStringSubmatch(value); parts != nil {
			id, _ := strconv.ParseInt(parts[1], 10, 64) // It has only digits.
			return ci.RunnerID(id)
		}
	}
	return 0
}

// A simulatedRunner does what the script and the program of a forge's runner do together.
type simulatedRunner struct {
	host  *Host
	forge *simforge.Forge
	id    ci.RunnerID
}

// run waits for one job, and runs that.
func (r simulatedRunner) run() {
	for r.pass(runnerPollInterval) {
		if r.forge.Type.RunnerStopsItself() && r.host.isDraining() {
			r.host.End(work.Run, "")
			return
		}
		job, err := r.forge.Take(r.id)
		switch {
		case job != nil:
			r.runJob(*job)
			return
		case err == nil, r.forge.Type == ci.GitLab:
			// GitLab's runner keeps asking even if it has been deleted.
		case r.forge.Type == ci.GitHub:
			r.host.End(work.Run, "")
			return
		default:
			r.host.End(work.Run, "exited with 1")
			return
		}
	}
}

func (r simulatedRunner) runJob(job simforge.Job) {
	setUp := min(jobSetUpTime, job.Length)
	hasLasted := r.pass(setUp)
	if hasLasted {
		r.host.SetBusy(true)
		hasLasted = r.pass(job.Length - setUp)
	}
	if !hasLasted {
		r.forge.End(r.id, simforge.CutShort)
		return
	}
	r.forge.End(r.id, simforge.Succeeded)
	r.host.End(work.Run, "")
}

// pass lets some time pass, and returns false as soon as the runner has been stopped or its instance is gone.
func (r simulatedRunner) pass(length time.Duration) bool {
	for end := time.Now().Add(length); ; {
		select {
		case <-time.After(min(time.Until(end), runnerPollInterval)):
		case <-r.host.cluster.closed:
			return false
		}
		_, exists := r.host.cluster.config.Cloud.Instance(r.host.id)
		if !exists || !r.host.Progress(work.Run).Running() {
			return false
		}
		if !time.Now().Before(end) {
			return true
		}
	}
}

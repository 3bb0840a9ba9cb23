package jobwire

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// EncodeOffer converts what an executor says of itself.
func EncodeOffer(offer job.Offer) *croftv1.Offer {
	return &croftv1.Offer{
		Place:        offer.Place,
		Run:          offer.Run,
		Host:         offer.Host,
		Version:      offer.Version,
		Kinds:        text.Strings(offer.Kinds),
		Engines:      wire.Each(offer.Engines, encodeEngine),
		Downloads:    offer.Downloads,
		Sandbox:      offer.Sandbox,
		SandboxError: offer.SandboxError,
		Workspaces:   offer.Workspaces,
		Concurrency:  int32(offer.Concurrency),
		Draining:     offer.Draining,
		Jobs:         wire.Each(offer.Jobs, job.ID.String),
	}
}

// DecodeOffer converts and checks what an executor says of itself. Texts that users will see are
// each made into one line.
func DecodeOffer(message *croftv1.Offer) (job.Offer, error) {
	if message.GetPlace() == "" || message.GetRun() == "" {
		return job.Offer{}, errors.New("an offer needs a place and a run")
	}
	jobs, err := wire.TryEach(message.GetJobs(), job.ParseID)
	if err != nil {
		return job.Offer{}, err
	}
	return job.Offer{
		Place:        text.Line(message.GetPlace()),
		Run:          text.Line(message.GetRun()),
		Host:         text.Line(message.GetHost()),
		Version:      text.Line(message.GetVersion()),
		Kinds:        text.As[job.Kind](message.GetKinds()),
		Engines:      wire.Each(message.GetEngines(), DecodeEngine),
		Downloads:    message.GetDownloads(),
		Sandbox:      message.GetSandbox(),
		SandboxError: text.Line(message.GetSandboxError()),
		Workspaces:   message.GetWorkspaces(),
		Concurrency:  int(message.GetConcurrency()),
		Draining:     message.GetDraining(),
		Jobs:         jobs,
	}, nil
}

// EncodeNotification converts the controller's word on which of an executor's jobs are to stop.
func EncodeNotification(notification job.Notification) *croftv1.ServeResponse {
	response := &croftv1.ServeResponse{}
	for id, stop := range notification.Stops {
		if stop == job.Kill {
			response.Kill = append(response.Kill, id.String())
		} else {
			response.Interrupt = append(response.Interrupt, id.String())
		}
	}
	return response
}

// DecodeNotification is the reverse of EncodeNotification.
func DecodeNotification(response *croftv1.ServeResponse) job.Notification {
	stops := map[job.ID]job.Stop{}
	add := func(ids []string, stop job.Stop) {
		for _, id := range ids {
			parsed, _ := job.ParseID(id) // A malformed id gives zero, which no job has.
			stops[parsed] = stop
		}
	}
	add(response.GetInterrupt(), job.Interrupt)
	add(response.GetKill(), job.Kill)
	return job.Notification{Stops: stops}
}

// EncodeOrder converts all that an executor needs to run a job. It leaves out the job's secret,
// which the executor made itself.
func EncodeOrder(order *job.Order) *croftv1.Order {
	return &croftv1.Order{
		Job:        order.Job.String(),
		Kind:       string(order.Kind),
		Stack:      order.Stack,
		Archive:    order.Source.Archive,
		Workdir:    order.Source.Workdir,
		Engine:     encodeEngine(order.Source.Engine),
		Options:    encodePlanOptions(order.Options),
		Variables:  order.Variables,
		State:      order.State,
		Env:        order.Env,
		Secrets:    order.Secrets,
		Machines:   order.Machines,
		Files:      order.Files,
		Changes:    encodePlanChanges(order.Changes),
		Workspace:  order.Workspace,
		Identity:   order.Identity,
		CacheScope: order.CacheScope,

		StateToken:     order.StateAccess.Token,
		StateAddresses: order.StateAccess.Addresses,
		CaCert:         order.StateAccess.CACert,
	}
}

// DecodeOrder is the reverse of EncodeOrder, for a job that was claimed with the given secret.
func DecodeOrder(message *croftv1.Order, secret string) (*job.Order, error) {
	id, err := job.ParseID(message.GetJob())
	if err != nil {
		return nil, err
	}
	return &job.Order{
		Pass:  job.Pass{Job: id, Secret: secret},
		Kind:  job.Kind(message.GetKind()),
		Stack: message.GetStack(),
		Source: template.Source{
			Archive: message.GetArchive(),
			Workdir: message.GetWorkdir(),
			Engine:  DecodeEngine(message.GetEngine()),
		},
		Options:    DecodePlanOptions(message.GetOptions()),
		Variables:  message.GetVariables(),
		State:      message.GetState(),
		Env:        message.GetEnv(),
		Secrets:    message.GetSecrets(),
		Machines:   message.GetMachines(),
		Files:      message.GetFiles(),
		Changes:    decodePlanChanges(message.GetChanges()),
		Workspace:  message.GetWorkspace(),
		Identity:   message.GetIdentity(),
		CacheScope: message.GetCacheScope(),
		StateAccess: job.StateAccess{
			Token:     message.GetStateToken(),
			Addresses: message.GetStateAddresses(),
			CACert:    message.GetCaCert(),
		},
	}, nil
}

// EncodeApplyIntent converts what an executor is about to apply.
func EncodeApplyIntent(intent job.ApplyIntent) *croftv1.BeginApplyRequest {
	instancesByKey := make(map[string]string, len(intent.Machines))
	for key, id := range intent.Machines {
		instancesByKey[key] = string(id)
	}
	return &croftv1.BeginApplyRequest{
		Engine:         encodeEngine(intent.Engine),
		Changes:        encodePlanChanges(intent.Changes),
		Machines:       instancesByKey,
		ReadsWorkspace: intent.ReadsWorkspace,
	}
}

// DecodeApplyIntent is the reverse of EncodeApplyIntent.
func DecodeApplyIntent(request *croftv1.BeginApplyRequest) job.ApplyIntent {
	instancesByKey := make(map[string]instance.ID, len(request.GetMachines()))
	for key, id := range request.GetMachines() {
		instancesByKey[key] = instance.ID(id)
	}
	return job.ApplyIntent{
		Engine:         DecodeEngine(request.GetEngine()),
		Changes:        decodePlanChanges(request.GetChanges()),
		Machines:       instancesByKey,
		ReadsWorkspace: request.GetReadsWorkspace(),
	}
}

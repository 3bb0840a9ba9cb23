package plugin

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/hardware"
)

const (
	protocolVersion = 1

	// noModel stands in a request that only tries a cloud's settings.
	noModel = "00000000-0000-0000-0000-000000000000"
)

// header is in every request.
type header struct {
	Protocol   int               `json:"protocol"`
	Controller string            `json:"controller"`
	Model      string            `json:"model"`
	Settings   map[string]string `json:"settings"`
}

type startRequest struct {
	header
	Machine     machine.ID       `json:"machine"`
	Name        string           `json:"name"`
	Pool        string           `json:"pool"`
	Token       instance.Token   `json:"token"`
	Tags        instance.Tags    `json:"tags"`
	Zone        string           `json:"zone"`
	Constraints hardware.Request `json:"constraints"`
	Base        string           `json:"base"`
	ImageStream string           `json:"image_stream"`
	UserData    string           `json:"user_data"`
}

type destroyRequest struct {
	header
	IDs []instance.ID `json:"ids"`
}

func newStartRequest(h header, p launch.Params) startRequest {
	return startRequest{
		header: h, Machine: p.Machine, Name: p.Name, Pool: p.Pool, Token: p.Token, Tags: p.Tags, Zone: p.Zone,
		Base: p.Base, ImageStream: p.ImageStream, UserData: p.Agent.UserData(),
		Constraints: hardware.Of(p),
	}
}

type wireInstance struct {
	ID        wireID        `json:"id"`
	Tags      instance.Tags `json:"tags"`
	Status    string        `json:"status"`
	Zone      string        `json:"zone"`
	Addresses []string      `json:"addresses"`
}

// wireID also takes a number, which is what many clouds have for an id.
type wireID string

func (id *wireID) UnmarshalJSON(data []byte) error {
	var number json.Number
	if data[0] != '"' && json.Unmarshal(data, &number) == nil {
		*id = wireID(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}

func (w wireInstance) instance() (instance.Instance, error) {
	in := instance.Instance{ID: instance.ID(w.ID), Tags: w.Tags, Zone: w.Zone, Addresses: w.Addresses}
	if w.Status == string(instance.PoweredOff) {
		in.Power = instance.Off
	}
	return in, in.ID.Validate()
}

func parseStartReply(data []byte) (instance.Instance, error) {
	var reply wireInstance
	if err := json.Unmarshal(data, &reply); err != nil {
		return instance.Instance{}, errors.Annotate(err, `the plugin's reply to start is not like {"id": "..."}`)
	}
	in, err := reply.instance()
	return in, errors.Annotate(err, "bad reply from the plugin to start")
}

func parseListReply(data []byte) ([]instance.Instance, error) {
	const shape = `the plugin's reply to list is not like {"instances": [...]}`
	// A reply that lacks the key must not pass for a cloud with no instances.
	var reply struct {
		Instances json.RawMessage `json:"instances"`
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return nil, errors.Annotate(err, shape)
	}
	var listed []wireInstance
	if err := json.Unmarshal(reply.Instances, &listed); err != nil {
		return nil, errors.Annotate(err, shape)
	}
	all := make([]instance.Instance, len(listed))
	for i, w := range listed {
		var err error
		if all[i], err = w.instance(); err != nil {
			return nil, errors.Annotate(err, "bad reply from the plugin to list")
		}
	}
	return all, nil
}

// parseFailure reads what a program that failed may have printed. Fallback is the
// cause to give if it printed none.
func parseFailure(verb string, data []byte, fallback string) *environs.Error {
	var reply struct {
		Error   string             `json:"error"`
		Kind    environs.ErrorKind `json:"kind"`
		Created *bool              `json:"created"`
	}
	failure := &environs.Error{Err: errors.New(fallback)}
	if json.Unmarshal(bytes.TrimSpace(data), &reply) != nil {
		return failure
	}
	failure.NothingCreated = reply.Created != nil && !*reply.Created
	if reply.Error != "" {
		failure.Err = errors.New(reply.Error)
	}
	if reply.Kind == "unsupported" {
		failure.Kind, failure.Err = environs.Permanent, errors.Annotatef(failure.Err, "the plugin does not support %s", verb)
	}
	if slices.Contains([]environs.ErrorKind{environs.Capacity, environs.Throttled, environs.Credential, environs.Permanent}, reply.Kind) {
		failure.Kind = reply.Kind
	}
	return failure
}

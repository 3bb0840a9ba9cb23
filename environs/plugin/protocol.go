package plugin

import (
	"bytes"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/hardware"
)

// Users' programs depend on the messages in this file. testing/baseline/plugin.txt lists their
// fields, under the names of the Go types.

const (
	protocolVersion = 1

	// noModel is the model in a request that only tests a cloud's settings, for no model.
	noModel = "00000000-0000-0000-0000-000000000000"
)

// A verb is the program's one argument, which says what Croft asks for.
type verb string

const (
	startVerb   verb = "start"
	destroyVerb verb = "destroy"
	listVerb    verb = "list"

	// A program need not answer these two.
	stopVerb verb = "stop"
	bootVerb verb = "boot"
)

// A requestHeader has the fields that every request has. It is the whole request for a list.
type requestHeader struct {
	Protocol   int               `json:"protocol"`
	Controller string            `json:"controller"`
	Model      string            `json:"model"`
	Settings   map[string]string `json:"settings"`
}

// A startRequest asks for one instance. Its fields mean what those of launch.Params do.
type startRequest struct {
	requestHeader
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

func newStartRequest(header requestHeader, params launch.Params) startRequest {
	return startRequest{
		requestHeader: header,
		Machine:       params.Machine,
		Name:          params.Name,
		Pool:          params.Pool,
		Token:         params.Token,
		Tags:          params.Tags,
		Zone:          params.Zone,
		Constraints:   hardware.RequestFor(params),
		Base:          params.Base,
		ImageStream:   params.ImageStream,
		UserData:      params.Agent.UserData(),
	}
}

// A destroyRequest names the instances to destroy.
type destroyRequest struct {
	requestHeader
	IDs []instance.ID `json:"ids"`
}

// A powerRequest names the instance to stop or to boot.
type powerRequest struct {
	requestHeader
	ID instance.ID `json:"id"`
}

// A wireInstance is an instance as the program describes it, in reply to a start or in a list.
type wireInstance struct {
	ID   wireID        `json:"id"`
	Tags instance.Tags `json:"tags"`

	// Status is "off" for an instance that does not run. Any other value means that it runs.
	Status string `json:"status"`

	Zone      string   `json:"zone"`
	Addresses []string `json:"addresses"`
}

// A wireID is an id that may be a JSON string or a JSON number, since many clouds have numbers.
type wireID string

// UnmarshalJSON implements json.Unmarshaler.
func (id *wireID) UnmarshalJSON(data []byte) error {
	if isString := data[0] == '"'; !isString {
		var number json.Number
		if err := json.Unmarshal(data, &number); err == nil {
			*id = wireID(number)
			return nil
		}
	}
	return json.Unmarshal(data, (*string)(id))
}

// toInstance converts the program's description, and refuses an id that Croft cannot use.
func (w wireInstance) toInstance() (instance.Instance, error) {
	converted := instance.Instance{ID: instance.ID(w.ID), Tags: w.Tags, Zone: w.Zone, Addresses: w.Addresses}
	if err := converted.ID.Validate(); err != nil {
		return instance.Instance{}, err
	}
	if w.Status == string(instance.PoweredOff) {
		converted.Power = instance.Off
	}
	return converted, nil
}

func parseStartReply(data []byte) (instance.Instance, error) {
	var reply wireInstance
	if err := json.Unmarshal(data, &reply); err != nil {
		return instance.Instance{}, errors.Annotate(err, `the plugin's reply to start is not like {"id": "..."}`)
	}
	started, err := reply.toInstance()
	if err != nil {
		return instance.Instance{}, errors.Annotate(err, "bad reply from the plugin to start")
	}
	return started, nil
}

func parseListReply(data []byte) ([]instance.Instance, error) {
	const wrongShape = `the plugin's reply to list is not like {"instances": [...]}`

	// The reply is decoded in two steps, so that the second fails if the key is missing. Such a
	// reply must not pass for a cloud that has no instances.
	var reply struct {
		Instances json.RawMessage `json:"instances"`
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return nil, errors.Annotate(err, wrongShape)
	}
	var listed []wireInstance
	if err := json.Unmarshal(reply.Instances, &listed); err != nil {
		return nil, errors.Annotate(err, wrongShape)
	}

	all := make([]instance.Instance, len(listed))
	for i, entry := range listed {
		converted, err := entry.toInstance()
		if err != nil {
			return nil, errors.Annotate(err, "bad reply from the plugin to list")
		}
		all[i] = converted
	}
	return all, nil
}

// A failureReply is what a program that fails may print. Every field is optional.
type failureReply struct {
	Error string `json:"error"`

	// Kind is one of the kinds of environs, or unsupportedKind. Any other value is ignored.
	Kind environs.ErrorKind `json:"kind"`

	// Created is false if the program promises that it has made nothing, and nil if it does not
	// say.
	Created *bool `json:"created"`
}

// unsupportedKind is how a program says that it does not implement a verb.
const unsupportedKind environs.ErrorKind = "unsupported"

// parseFailure turns the output of a program that has failed into an error. The error has
// defaultMessage unless the output has a message of its own.
func parseFailure(action verb, output []byte, defaultMessage string) *environs.Error {
	failure := &environs.Error{Err: errors.New(defaultMessage)}
	var reply failureReply
	if err := json.Unmarshal(bytes.TrimSpace(output), &reply); err != nil {
		return failure
	}

	failure.NothingCreated = reply.Created != nil && !*reply.Created
	if reply.Error != "" {
		failure.Err = errors.New(reply.Error)
	}
	switch reply.Kind {
	case environs.Capacity, environs.Throttled, environs.Credential, environs.Permanent:
		failure.Kind = reply.Kind
	case unsupportedKind:
		failure.Kind = environs.Permanent
		failure.Err = errors.Annotatef(failure.Err, "the plugin does not support %s", action)
	default:
		failure.Kind = environs.Unclassified
	}
	return failure
}

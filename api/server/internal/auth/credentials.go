package auth

import (
	"net/http"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

// credentials are what the headers of a request claim about its caller. Nothing in them is checked.
type credentials struct {
	kind callerKind

	// secret is a token's secret, a job's secret or an agent's credential.
	secret string

	// modelUUID and machineID are set for an agent, and joinSecret too for one that is joining.
	modelUUID  model.UUID
	machineID  machine.ID
	joinSecret string

	// jobID is set for a jobHolder.
	jobID job.ID
}

// credentialsOf reads who calls, from wherever a route has that.
func (r *Router) credentialsOf(request *http.Request, routeRule rule) (credentials, error) {
	if routeRule.isSigned {
		return r.credentialsInPath(request)
	}

	// An engine is given the token as it is printed, and sends all of it.
	bearer := strings.TrimPrefix(request.Header.Get(transport.AuthorizationHeader), transport.BearerPrefix)
	if login, err := api.ParseLogin(bearer); err == nil && routeRule.forEngines {
		return credentials{kind: tokenHolder, secret: login.Secret}, nil
	}
	return parseCredentials(request.Header)
}

// parseCredentials reads the headers that say who calls. Its errors are of the kind Unauthorized.
func parseCredentials(header http.Header) (credentials, error) {
	secret, isBearer := strings.CutPrefix(header.Get(transport.AuthorizationHeader), transport.BearerPrefix)
	if !isBearer {
		return credentials{}, errors.NewUnauthorized(nil, "the call has no bearer token")
	}
	if strings.HasPrefix(secret, state.StateTokenPrefix) {
		return credentials{kind: outputReader, secret: secret}, nil
	}
	if strings.HasPrefix(secret, transport.LoginPrefix) {
		return credentials{}, errors.NewUnauthorized(nil,
			`the bearer token is the field "secret" of a login, which after croft1_ is JSON in URL-safe base64`)
	}

	if uuid, id, isAgent := strings.Cut(header.Get(transport.AgentHeader), "/"); isAgent {
		claimed := credentials{
			kind:       machineAgent,
			secret:     secret,
			modelUUID:  model.UUID(uuid),
			machineID:  machine.ID(id),
			joinSecret: header.Get(transport.JoinHeader),
		}
		if claimed.joinSecret != "" {
			claimed.kind = joiningAgent
		}
		return claimed, nil
	}
	if id := header.Get(transport.JobHeader); id != "" {
		jobID, _ := job.ParseID(id) // A malformed id gives zero, which no job has.
		return credentials{kind: jobHolder, secret: secret, jobID: jobID}, nil
	}
	return credentials{kind: tokenHolder, secret: secret}, nil
}

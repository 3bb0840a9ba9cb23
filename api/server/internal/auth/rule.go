package auth

import (
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
)

// A callerKind is a kind of client. Its text is what a refusal calls such a client.
type callerKind string

const (
	// tokenHolder is a user, a dashboard or an executor. The token's role tells them apart.
	tokenHolder callerKind = "a token"

	// jobHolder is an executor that calls with the secret of one job that it has claimed.
	jobHolder callerKind = "a job"

	// outputReader is a job's engine, with the token by which it reads the outputs of other stacks.
	outputReader callerKind = "a job's terraform_remote_state, which only reads the outputs of stacks that exist,"

	machineAgent callerKind = "an agent"

	// joiningAgent claims to have a machine's join secret. Only the call Join can check that claim.
	joiningAgent callerKind = "an agent that is joining"

	// These two are only for rules. No caller is of either kind.
	anybody callerKind = "anybody"
	nobody  callerKind = "nobody"
)

// A scope says what a route is about. It matters for a token that is limited to some models.
type scope int

const (
	// wholeController routes are closed to a limited token.
	wholeController scope = iota

	// anyModel routes are open to a limited token. Their handlers leave out the other models.
	anyModel

	// namedModel routes are open if the token may use the model that the request names.
	namedModel

	// namedJob routes are open if the token may use the model of the job that the request names.
	namedJob
)

// The limits on the size of a request, or of each message in a stream.
const (
	defaultMaxBytes = 4 << 20

	// uploadMaxBytes is for the calls that carry a template, a state, a fleet or an agent. It has
	// room for the largest of those, even in JSON.
	uploadMaxBytes = 200 << 20

	// strangerMaxBytes is for the calls whose body is read before any secret has been checked.
	strangerMaxBytes = 1 << 10
)

// A rule says who may use a route, and what the audit log calls that.
type rule struct {
	caller callerKind

	// role and scope are only for a tokenHolder, whose own role must cover this one.
	role  access.Role
	scope scope

	// admitsMembers opens the route to members too. Its handler lets them reach only what is theirs.
	admitsMembers bool

	// admitsJobs opens the route to an outputReader too, within its job's model.
	admitsJobs bool

	// forEngines marks a route of the Terraform Enterprise API. It takes a whole login as its token, and
	// has that API's form of error.
	forEngines bool

	// isSigned marks a route whose path ends in a ticket, which stands for the caller's token.
	isSigned bool

	// action is the route's name in the audit log. Without one, only refusals are logged.
	action string

	maxBytes int

	// needsDiskSpace marks a route whose purpose is to add to the database. On a full disk it is
	// refused, so that the controller's reserve is left for the calls that can end the trouble.
	needsDiskSpace bool
}

// public is the rule of a route that needs no login.
func public() rule { return rule{caller: anybody, maxBytes: strangerMaxBytes} }

// only is the rule of a route for one kind of caller that has no token.
func only(caller callerKind) rule { return rule{caller: caller, maxBytes: defaultMaxBytes} }

func admins(s scope) rule    { return tokensWithRole(access.Admin, s) }
func operators(s scope) rule { return tokensWithRole(access.Operator, s) }
func planners(s scope) rule  { return tokensWithRole(access.Planner, s) }
func viewers(s scope) rule   { return tokensWithRole(access.Viewer, s) }
func members() rule          { return tokensWithRole(access.Member, namedModel) }
func executors() rule        { return tokensWithRole(access.Executor, wholeController) }

func tokensWithRole(role access.Role, s scope) rule {
	return rule{caller: tokenHolder, role: role, scope: s, maxBytes: defaultMaxBytes}
}

// andMembers returns the rule with admitsMembers set.
func (r rule) andMembers() rule {
	r.admitsMembers = true
	return r
}

// andJobs returns the rule with admitsJobs set.
func (r rule) andJobs() rule {
	r.admitsJobs = true
	return r
}

// signed returns the rule with isSigned set.
func (r rule) signed() rule {
	r.isSigned = true
	return r
}

// audited returns the rule with an action, which is named as the command that makes the call is.
func (r rule) audited(action string) rule {
	r.action = action
	return r
}

// upTo returns the rule with another limit on the size of a request.
func (r rule) upTo(maxBytes int) rule {
	r.maxBytes = maxBytes
	return r
}

// refusedOnFullDisk returns the rule with needsDiskSpace set.
func (r rule) refusedOnFullDisk() rule {
	r.needsDiskSpace = true
	return r
}

// chooseGrant returns the token under the strongest of its grants that the rule admits, and that passes
// a further check.
func (r rule) chooseGrant(token access.Token, check func(access.Token) error) (access.Token, error) {
	var refusal error
	for _, alternative := range token.Alternatives() {
		if r.scope == anyModel {
			alternative.Models = token.AllModels()
		}
		if err := r.checkToken(alternative); err != nil {
			if refusal == nil {
				refusal = err
			}
			continue
		}

		// A grant that gets this far says more than any other about what the caller lacks.
		refusal = check(alternative)
		if refusal == nil {
			return alternative, nil
		}
	}
	return access.Token{}, refusal
}

// checkToken refuses a token for what can be known without reading the request.
func (r rule) checkToken(token access.Token) error {
	isAdmittedMember := r.admitsMembers && token.Role == access.Member
	if !token.Role.Covers(r.role) && !isAdmittedMember {
		return apierror.Forbiddenf("this needs the role %s, and token %q has the role %s",
			r.role, token.Name, token.Role)
	}
	if token.Limited() && r.scope == wholeController {
		return apierror.Forbiddenf("this is about the whole controller, and token %q is limited to %s",
			token.Name, describeModels(token))
	}
	return nil
}

// checkModel refuses a token that may not use the model which a request is about.
func (r rule) checkModel(token access.Token, modelName string) error {
	// A template's import is a job without a model. Every token may follow one, but a limited token
	// may not act on it.
	followsImport := r.scope == namedJob && modelName == "" && r.action == ""
	if r.scope == anyModel || followsImport || token.Sees(modelName) {
		return nil
	}
	if token.IsLogin() {
		return apierror.Forbiddenf("this needs the role %s in model %s, and no group of %s has that", r.role, modelName, token.Name)
	}
	return apierror.Forbiddenf("token %q is limited to %s; choose with -m", token.Name, describeModels(token))
}

// describeModels names the models to which a token is limited.
func describeModels(token access.Token) string {
	if len(token.Models) == 1 {
		return "model " + token.Models[0]
	}
	return "the models " + text.JoinAll(token.Models)
}

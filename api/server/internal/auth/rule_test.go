package auth

import (
	"net/http"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/croftworks/croft/core/access"
)

func TestATokenNeedsTheRoleAndALimitedOneIsKeptFromTheController(t *testing.T) {
	operator := access.Token{Name: "ci", Role: access.Operator}
	limited := access.Token{Name: "ci", Role: access.Admin, Models: []string{"a", "b"}}

	assert.NoError(t, viewers(wholeController).checkToken(operator))
	assert.NoError(t, operators(wholeController).checkToken(operator))
	assert.EqualError(t, admins(anyModel).checkToken(operator),
		`this needs the role admin, and token "ci" has the role operator`)
	assert.ErrorIs(t, executors().checkToken(operator), errors.Forbidden)

	for _, open := range []scope{anyModel, namedModel, namedJob} {
		assert.NoError(t, admins(open).checkToken(limited))
	}
	assert.ErrorContains(t, viewers(wholeController).checkToken(limited),
		`this is about the whole controller, and token "ci" is limited to the models a`)
}

func TestALimitedTokenNeedsTheModelThatARequestIsAbout(t *testing.T) {
	limited := access.Token{Name: "ci", Models: []string{"own"}}
	for name, test := range map[string]struct {
		rule    rule
		model   string
		allowed bool
	}{
		"its own model":          {rule: viewers(namedModel), model: "own", allowed: true},
		"another model":          {rule: viewers(namedModel), model: "other"},
		"no model":               {rule: viewers(namedModel)},
		"a list":                 {rule: viewers(anyModel), allowed: true},
		"a job of its model":     {rule: operators(namedJob).audited("job cancel"), model: "own", allowed: true},
		"a job of another model": {rule: viewers(namedJob), model: "other"},
		"following an import":    {rule: viewers(namedJob), allowed: true},
		"cancelling an import":   {rule: operators(namedJob).audited("job cancel")},
	} {
		assert.Equal(t, test.allowed, test.rule.checkModel(limited, test.model) == nil, name)
		assert.NoError(t, test.rule.checkModel(access.Token{}, test.model), "a token without limits: %s", name)
	}
}

func TestEveryRuleForACallFitsThatCall(t *testing.T) {
	for pattern, routeRule := range routeRules {
		isCall := strings.HasPrefix(pattern, "/") && !strings.HasSuffix(pattern, "/")
		if !isCall {
			continue
		}
		name := protoreflect.FullName(strings.ReplaceAll(pattern[1:], "/", "."))
		descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
		require.NoError(t, err, pattern)
		method := descriptor.(protoreflect.MethodDescriptor)
		requestType, err := protoregistry.GlobalTypes.FindMessageByName(method.Input().FullName())
		require.NoError(t, err, pattern)
		names := rpcContent{message: requestType.New().Interface()}.target().kind

		switch routeRule.scope {
		case namedModel:
			assert.Equal(t, modelTarget, names, pattern)
		case namedJob:
			assert.Equal(t, jobTarget, names, pattern)
		case anyModel:
			assert.Equal(t, noTarget, names, "%s would be open for every model", pattern)
		case wholeController:
			assert.NotEqual(t, jobTarget, names, pattern)
		}
	}
}

func TestEveryRouteThatNeedsAnOperatorIsAudited(t *testing.T) {
	for pattern, routeRule := range routeRules {
		if routeRule.role == access.Operator {
			assert.NotEmpty(t, routeRule.action, pattern)
		}
	}
}

func TestTheHeadersSayWhichKindOfCallerItIs(t *testing.T) {
	for name, test := range map[string]struct {
		extra http.Header
		want  credentials
	}{
		"a token": {extra: http.Header{}, want: credentials{kind: tokenHolder}},
		"a job":   {extra: http.Header{"Croft-Job": {"7"}}, want: credentials{kind: jobHolder, jobID: 7}},
		"no job":  {extra: http.Header{"Croft-Job": {"x"}}, want: credentials{kind: jobHolder}},
		"an agent": {
			extra: http.Header{"Croft-Agent": {"uuid/0/oci/1"}, "Croft-Job": {"7"}},
			want:  credentials{kind: machineAgent, modelUUID: "uuid", machineID: "0/oci/1"},
		},
		"a joining agent": {
			extra: http.Header{"Croft-Agent": {"uuid/0"}, "Croft-Join-Secret": {"join"}},
			want:  credentials{kind: joiningAgent, modelUUID: "uuid", machineID: "0", joinSecret: "join"},
		},
		"a join secret alone": {extra: http.Header{"Croft-Join-Secret": {"join"}}, want: credentials{kind: tokenHolder}},
	} {
		test.extra.Set("Authorization", "Bearer secret")
		test.want.secret = "secret"
		got, err := parseCredentials(test.extra)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, got, name)
	}
}

func TestAMissingSecretAndAWholeLoginAreExplained(t *testing.T) {
	for authorization, want := range map[string]string{
		"":                  "the call has no bearer token",
		"Basic abc":         "the call has no bearer token",
		"Bearer croft1_abc": `the bearer token is the field "secret" of a login`,
	} {
		_, err := parseCredentials(http.Header{"Authorization": {authorization}})
		assert.ErrorIs(t, err, errors.Unauthorized)
		assert.ErrorContains(t, err, want)
	}
}

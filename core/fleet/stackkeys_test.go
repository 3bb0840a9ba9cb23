package fleet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/work"
)

func withStack(keys string) string {
	return "stacks: {app: {" + keys + "}}"
}

func TestTheKeysOfAStackReachTheirFields(t *testing.T) {
	declared := mustParse(t, withStack("source: ., workdir: envs/prod/, engine: Tofu, vars_from: {vpc: net.vpc_id}, credentials: aws, "+
		"check-every: 6h, protect: true, approvals: 1, open-plans: no, auto-apply: yes")).Stacks[0]

	assert.Equal(t, ".", declared.Dir)
	assert.Equal(t, "envs/prod", declared.Source.Workdir)
	assert.Equal(t, "tofu", declared.Source.Engine.String())
	assert.Equal(t, inventory.OutputRefs{"vpc": "net.vpc_id"}, declared.VarsFrom)
	assert.Equal(t, []string{"aws"}, declared.Credentials)
	assert.Equal(t, stack.Policy{CheckEvery: 6 * time.Hour, Protect: true, Approvals: 1, AutoApply: true}, declared.Policy)
}

func TestAVariableKeepsAllThatWasTyped(t *testing.T) {
	for typed, want := range map[string]string{
		`3`:                       `3`,
		`"3"`:                     `"3"`,
		`-0.5`:                    `-0.5`,
		`1.10`:                    `"1.10"`,
		`007`:                     `"007"`,
		`12345678901234567890123`: `"12345678901234567890123"`,
		`true`:                    `true`,
		`no`:                      `"no"`,
		`!!str 3`:                 `"3"`,
		`[a:null, a:'b', a:1.10]`: `["a:null","a:'b'","a:1.10"]`,
		`null`:                    `null`,
		`"${a}"`:                  `"${a}"`,
		`[a, 1, {b: [false]}]`:    `["a",1,{"b":[false]}]`,
	} {
		declared := mustParse(t, withStack("source: ., vars: {v: "+typed+"}")).Stacks[0]
		assert.Equal(t, want, string(declared.Variables["v"]), typed)
	}
}

func TestMergedVariablesAndThoseOfFilesAreShared(t *testing.T) {
	file := "x-common: &common {region: north, size: 1}\n" + withStack("source: ., var-files: [a.tfvars], vars: {<<: *common, size: 2}")
	readFile := func(string) ([]work.File, error) {
		return []work.File{{Content: []byte("\ufeffregion = \"south\"\r\nzone = \"a\"\r\n")}}, nil
	}

	parsed, err := fleet.Parse("fleet.yaml", []byte(file), readFile)

	require.NoError(t, err)
	declared := parsed.Stacks[0]
	assert.Len(t, declared.Variables, 1)
	assert.JSONEq(t, `2`, string(declared.Variables["size"]))
	assert.JSONEq(t, `"north"`, string(declared.Shared["region"]))
	assert.JSONEq(t, `"a"`, string(declared.Shared["zone"]))
}

func TestAStackThatMakesNoSenseIsRefused(t *testing.T) {
	assertRefused(t, map[string]string{
		withStack("protect: true"):                         "it needs a source",
		withStack("source: ., template: net"):              "both source and template",
		withStack("template: net, workdir: a"):             "go with source",
		withStack("source: ., workdir: ../a"):              "not a path inside source",
		withStack("source: 'git::https://example.com/a'"):  "source is a directory",
		withStack("source: ., vars-from: {a: net}"):        "not STACK.OUTPUT",
		withStack("source: ., vars: {a: [s3:*]}"):          "quote an item of a list that has a colon",
		withStack("source: ., vars: [a]"):                  "vars must be a map",
		withStack("source: ., check-every: 10ms"):          "bad value for check-every",
		withStack("source: ., aprovals: 1"):                "approvals",
		withStack("source: ., env: {TF_DATA_DIR: a}"):      "cannot set TF_DATA_DIR",
		withPool("env: {A: b}, env-from: {A: net.vpc_id}"): "both env and env-from",
	})
}

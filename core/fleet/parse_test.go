package fleet_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/work"
)

// readFiles is a FileReader for a few fixed local paths.
func readFiles(path string) ([]work.File, error) {
	switch path {
	case "./job.sh":
		return []work.File{{Mode: 0o755, Content: []byte("job")}}, nil
	case "./edited.sh":
		return []work.File{{Mode: 0o755, Content: []byte("edited")}}, nil
	case "./unexecutable.sh":
		return []work.File{{Mode: 0o644, Content: []byte("job")}}, nil
	case "./dir":
		return []work.File{{Path: "a"}, {Path: "sub/b"}}, nil
	default:
		return nil, errors.New("there is no such file")
	}
}

func parse(file string) (fleet.Fleet, error) {
	return fleet.Parse("fleet.yaml", []byte(file), readFiles)
}

func mustParse(t *testing.T, file string) fleet.Fleet {
	t.Helper()
	parsed, err := parse(file)
	require.NoError(t, err, "%.300s", file)
	return parsed
}

// withPool returns a file with the one pool "web", given its keys as they stand between braces.
func withPool(keys string) string {
	return "pools: {web: {" + keys + "}}"
}

func mustParsePool(t *testing.T, keys string) fleet.Pool {
	t.Helper()
	return mustParse(t, withPool(keys)).Pools[0]
}

// assertRefused checks that each file is refused, with an error that contains the given text.
func assertRefused(t *testing.T, errorsByFile map[string]string) {
	t.Helper()
	for file, want := range errorsByFile {
		_, err := parse(file)
		assert.ErrorContains(t, err, want, "%.100q", file)
	}
}

const cleanFile = `version: 1
model: ci
config:
  num-provision-workers: 32
  provisioner-harvest-mode: all
pools:
  web:
    count: 3
    constraints: cores=2 zones=a,b
    files: {bin/: ./job.sh}
    setup: |
      echo one
      echo two
    run: bin/job.sh
    env: {PORT: 080}
    credentials: [b, a]
    on-exit: replace
    max-age: 7d
    busy-timeout: 1h
    containers:
      - {count: 2, type: oci, base: "debian:12"}
`

// cleanFleet returns what cleanFile declares.
func cleanFleet() fleet.Fleet {
	runPolicy := work.RunPolicyOptions.Defaults()
	runPolicy.BusyTimeout = time.Hour

	// The two definitions must never change: every machine of every pool would be replaced.
	containers := inventory.Containers{Count: 2, Type: "oci"}
	containers.Definition = "DCDaD39kIHrRc5tLU5P5"
	containers.Base = "debian:12"
	containers.RunPolicy = runPolicy

	pool := inventory.Pool{Name: "web", Count: 3, Containers: []inventory.Containers{containers}}
	pool.Definition = "KL8QXmj9A_mp6EZkPSqV"
	pool.Constraints = constraints.Value{Cores: 2, Zones: []string{"a", "b"}}
	pool.Recipe = work.Recipe{
		Files:       []work.File{{Path: "bin/job.sh", Mode: 0o755, Content: []byte("job")}},
		Setup:       "echo one\necho two",
		Run:         "bin/job.sh",
		Env:         map[string]string{"PORT": "080"},
		Credentials: []string{"a", "b"},
	}
	pool.RunPolicy = runPolicy
	pool.OnExit = work.Replace
	pool.ReplacementPolicy = inventory.ReplacementOptions.Defaults()
	pool.MaxAge = 7 * 24 * time.Hour

	return fleet.Fleet{
		Model:  "ci",
		Config: config.Values{"num-provision-workers": "32", "provisioner-harvest-mode": "all"},
		Pools:  []fleet.Pool{{Pool: pool, Counted: true}},
	}
}

func TestFilesAsPeopleWriteThemReadAlike(t *testing.T) {
	edited := func(oldAndNew ...string) string { return strings.NewReplacer(oldAndNew...).Replace(cleanFile) }
	inUTF16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanFile)
	require.NoError(t, err)

	filesByName := map[string]string{
		"clean":                cleanFile,
		"CRLF":                 edited("\n", "\r\n"),
		"byte-order mark":      "\ufeff" + cleanFile,
		"UTF-16":               inUTF16,
		"document markers":     "# mine\n---\n" + cleanFile + "...\n",
		"a directive":          "%YAML 1.2\n---\n" + cleanFile,
		"empty documents":      "null\n---\n" + cleanFile + "---\n",
		"tags":                 edited("count: 3", "count: !!int 3"),
		"an explicit key":      edited("model: ci", "? model\n: ci"),
		"constraints in a map": edited("cores=2 zones=a,b", "{cores: 2, zones: [a, b]}"),
		"other spellings": edited(
			"num-provision-workers: 32", `Num_Provision_Workers: "32"`,
			"all", "All",
			"oci", "OCI",
			"model: ci", `model: " ci "`,
			"on-exit: replace", "On_Exit: Replace",
			"7d", "168H",
			"[b, a]", "a, b",
			`"debian:12"`, "debian:12",
			"run:", "user: root\n    run:",
		),
		"a merge key": "x-base: &base {count: 9, max_age: 1h, constraints: 'cores=2, zones=a,b'}\n" +
			edited("constraints: cores=2 zones=a,b", "<<: *base"),
		"JSON": `{"model": "ci", "config": {"num-provision-workers": 32, "provisioner-harvest-mode": "all"},
	"pools": {"web": {"count": 3, "constraints": "cores=2 zones=a,b", "files": {"bin/job.sh": "./job.sh"},
		"setup": "echo one\r\necho two\r\n", "run": "bin/job.sh", "env": {"PORT": "080"}, "credentials": ["a", "b"],
		"on-exit": "replace", "max-age": "7d", "busy-timeout": "60m",
		"containers": [{"count": 2, "type": "oci", "base": "debian:12"}]}}}`,
	}
	for name, file := range filesByName {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, cleanFleet(), mustParse(t, file))
		})
	}
}

func TestACloudIsNamedOrDeclared(t *testing.T) {
	assert.Equal(t, inventory.Cloud{Name: "lab"}, mustParse(t, "cloud: lab").Cloud)

	declared := mustParse(t, "cloud: {name: lab, type: EC2, credential: aws, settings: {Region: x, x-note: y, ids: [a, b]}}")
	assert.Equal(t, inventory.Cloud{
		Name:       "lab",
		Type:       "ec2",
		Credential: "aws",
		Settings:   model.Settings{"Region": "x", "ids": "a,b"},
	}, declared.Cloud)
}

func TestAKeyWithoutAValueIsAbsent(t *testing.T) {
	assert.Equal(t, fleet.Fleet{}, mustParse(t, "version:\nmodel:\ncloud:\nconfig:\npools:\n"))
	assert.Equal(t, mustParsePool(t, ""), mustParse(t, "pools:\n  web:\n").Pools[0])
	assert.False(t, mustParsePool(t, "count: null, run: a").Counted)
}

func TestPoolsKeepTheOrderOfTheFile(t *testing.T) {
	pools := mustParse(t, "pools: {b: {}, x-ignored: 1, a: {}}").Pools
	require.Len(t, pools, 2)
	assert.Equal(t, "b", pools[0].Name)
	assert.Equal(t, "a", pools[1].Name)
}

func TestTheOtherKeysOfAPoolReachTheirFields(t *testing.T) {
	pool := mustParsePool(t, `settings: {spot: true}, user: ci, setup-credentials: b a, env: {A: " no ", B: null}`)

	assert.Equal(t, machine.Overrides{"spot": "true"}, pool.Settings)
	assert.Equal(t, work.Recipe{
		User:             "ci",
		SetupCredentials: []string{"a", "b"},
		Env:              map[string]string{"A": " no ", "B": ""},
	}, pool.Recipe)
}

func TestContainersInheritThePoolsTimeOutsAndNothingElse(t *testing.T) {
	// The containers come first, to show that the order in the file does not matter.
	pool := mustParsePool(t, "containers: [{}], setup-timeout: 1s, busy-timeout: 2s, drain-timeout: 3s, "+
		"on-exit: replace, run: a, teardown: b, base: c")

	require.Len(t, pool.Containers, 1)
	containers := pool.Containers[0]
	assert.Equal(t, 1, containers.Count)
	assert.Zero(t, containers.Spec)
	assert.Zero(t, containers.Recipe)
	assert.Equal(t, work.RunPolicy{
		OnExit:       work.Restart,
		SetupTimeout: time.Second,
		BusyTimeout:  2 * time.Second,
		DrainTimeout: 3 * time.Second,
	}, containers.RunPolicy)
}

func TestCountsRangeFromZeroToTheirLimit(t *testing.T) {
	assert.True(t, mustParsePool(t, "count: 0").Counted)
	assert.Equal(t, 100_000, mustParsePool(t, "count: 100000").Count)
	assert.Equal(t, 100, mustParsePool(t, "containers: [{count: 100}]").PerHost())

	assertRefused(t, map[string]string{
		withPool("count: -1"):                  `1:22: count "-1" is not a whole number from 0 to 100000`,
		withPool("count: 100001"):              `1:22: count "100001" is not a whole number from 0 to 100000`,
		withPool("count: 1.5"):                 `1:22: count "1.5" is not a whole number`,
		withPool("containers: [{count: 101}]"): `count "101" is not a whole number from 0 to 100`,
	})
}

func TestAnErrorBeginsWithTheFileAndThePlace(t *testing.T) {
	errorsByFile := map[string]string{
		"pools:\n  web:\n    cout: 1": `fleet.yaml:3:5: unknown key "cout" in pool "web"; did you mean "count"?`,
		"version: 2":                  `fleet.yaml:1:10: version "2" is not known; this croft reads version 1`,
		"cloud:\n  name: a":           "fleet.yaml:2:3: a cloud that is declared here needs a name and a type",
		"# nothing\n":                 "fleet.yaml: the file is empty",
	}
	for file, want := range errorsByFile {
		_, err := parse(file)
		assert.EqualError(t, err, want)
	}
}

func TestAWrongKeyIsRefusedWithAdvice(t *testing.T) {
	assertRefused(t, map[string]string{
		withPool("Image: debian"):                      `1:15: unknown key "Image" in pool "web"; did you mean "base"?`,
		"image: debian":                                `unknown key "image" in the fleet file; choose from version, model,`,
		"cloud: {namr: a}":                             `unknown key "namr" in cloud; did you mean "name"?`,
		withPool("containers: [{max-age: 1h}]"):        `unknown key "max-age" in the containers of pool "web"`,
		withPool("run: a, Run: b"):                     `1:23: key "run" is given twice in pool "web"`,
		"pools:\n  web: {}\n  web: {}":                 `3:3: mapping key "web" already defined`,
		"config: {workers: 1}":                         `1:10: unknown model config key "workers"`,
		"config: {harvest-limit: 1, harvest_limit: 1}": `1:28: key "harvest-limit" is given twice in config`,
	})
}

func TestABadValueIsRefusedAtItsPlace(t *testing.T) {
	assertRefused(t, map[string]string{
		"model: 9":                              `1:8: "9" is not a valid model name`,
		"cloud: 9":                              `1:8: "9" is not a valid cloud name`,
		"cloud: {type: a}":                      "needs a name and a type",
		"cloud: {credential: 9}":                `1:21: "9" is not a valid credential name`,
		"config:\n  sweep-interval: 30":         "2:19: bad value for sweep-interval",
		"config: {resource-tags: {croft-x: y}}": "is reserved",
		"pools:\n  9web: {}":                    `2:3: "9web" is not a valid pool name`,
		withPool("constraints: cores=0"):        `1:28: bad constraint "cores"`,
		withPool("base: -x"):                    `1:21: "-x" is not a valid base`,
		withPool(`setup: "\0"`):                 "1:22: a script is text",
		withPool(`run: "\0"`):                   "1:20: a script is text",
		withPool("user: a b"):                   `1:21: user "a b" is neither a name`,
		withPool("env: {CROFT_NAME: a}"):        "1:21: CROFT_NAME is set by Croft",
		withPool("credentials: [a, 9]"):         `1:28: "9" is not a valid credential name`,
		withPool("setup-credentials: 9"):        `1:34: "9" is not a valid credential name`,
		withPool("heal-after: 300"):             `1:27: bad value for heal-after: "300" is not a duration with a unit`,
		withPool("expires: 2030-01-01"):         "neither a time with its zone",
		withPool("max-unhealthy: 140%"):         "nor a percentage",
		withPool("containers: [{type: a/b}]"):   `1:35: "a/b" is not a container type`,
		withPool("on-exit: replace"):            `1:9: pool "web": on-exit: replace needs a script in run`,
		withPool("max-surge: 0"):                `1:9: pool "web" could never roll`,
	})
}

func TestAValueOfTheWrongShapeIsRefused(t *testing.T) {
	errorsByFile := map[string]string{
		"just text":                           "the fleet file must be a map, not a single value",
		"[]":                                  "the fleet file must be a map, not a list",
		"version: [1]":                        "version must be a single value, not a list",
		"model: {a: b}":                       "model must be a single value, not a map",
		"cloud: [a]":                          "cloud must be a map, not a list",
		"cloud: {type: [a]}":                  "type must be a single value",
		"cloud: {settings: a}":                "settings must be a map",
		"config: a":                           "config must be a map",
		"config: {resource-tags: [[a]]}":      "an item of resource-tags must be a single value",
		"pools: [web]":                        "pools must be a map, not a list",
		"pools: {web: 3}":                     `pool "web" must be a map, not a single value`,
		withPool("containers: {count: 2}"):    `the containers of pool "web" must be a list, as in [{count: 2}], not a map`,
		withPool("containers: [{type: [a]}]"): "type must be a single value",
		withPool("constraints: {a: {b: c}}"):  "a in constraints cannot be a map",
		withPool("constraints: {a: [[b]]}"):   "an item of constraints must be a single value",
		withPool("settings: {a: [[b]]}"):      "an item of a must be a single value",
		withPool("env: [A]"):                  "env must be a map, as in {NAME: value}, not a list",
		withPool("env: {A: [b]}"):             "A must be a single value",
		withPool("files: ./job.sh"):           "files must be a map of destination to local path",
		withPool("files: {a: [b]}"):           "a must be a single value",
		withPool("credentials: {a: b}"):       "credentials must be a list of names, not a map",
		withPool("credentials: [[a]]"):        "an item of credentials must be a single value",
	}
	for _, key := range []string{"count", "base", "setup", "run", "user", "max-age"} {
		errorsByFile[withPool(key+": [a]")] = key + " must be a single value, not a list"
	}
	assertRefused(t, errorsByFile)
}

func FuzzFleet(f *testing.F) {
	f.Add(cleanFile)
	f.Add("x-a: &a {count: 1}\ncloud: {name: c, type: plugin, settings: {zones: [a, b]}}\n" +
		"pools: {p: {<<: [*a]}, q: !!map {? base : |\n  x}}")
	f.Fuzz(func(t *testing.T, file string) {
		declared, err := parse(file)
		if err != nil {
			assert.Regexp(t, `^fleet\.yaml:`, err.Error())
			return
		}

		values, _ := declared.DiffConfig(nil, nil)
		_, err = values.Parse()
		assert.NoError(t, err)

		_, changes := declared.DiffPools(livePools(declared), true, now)
		assert.Empty(t, changes, "applying the file again")
	})
}

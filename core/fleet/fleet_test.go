package fleet_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

const clean = `version: 1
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

func readFiles(path string) ([]work.File, error) {
	if path != "./job.sh" {
		return nil, errors.New("there is no such file")
	}
	return []work.File{{Mode: 0o755, Content: []byte("job")}}, nil
}

func TestFilesAsPeopleWriteThemReadAlike(t *testing.T) {
	terms, upkeep := work.TermOptions.Defaults(), inventory.ReplacementOptions.Defaults()
	terms.BusyTimeout, upkeep.MaxAge = time.Hour, 7*24*time.Hour
	pool := inventory.Pool{Name: "web", Count: 3, ReplacementPolicy: upkeep,
		Kind: inventory.Kind{Spec: machine.Spec{Constraints: constraints.Value{Cores: 2, Zones: []string{"a", "b"}}}, RunPolicy: terms, Recipe: work.Recipe{
			Files: []work.File{{Path: "bin/job.sh", Mode: 0o755, Content: []byte("job")}},
			Setup: "echo one\necho two", Run: "bin/job.sh", Env: map[string]string{"PORT": "080"}, Credentials: []string{"a", "b"},
		}},
		Containers: []inventory.Containers{{Count: 2, Type: "oci", Kind: inventory.Kind{Spec: machine.Spec{Base: "debian:12"}, RunPolicy: terms}}},
	}
	// These must never change: every machine of every pool would be replaced.
	pool.OnExit, pool.Definition, pool.Containers[0].Definition = work.Replace, "KL8QXmj9A_mp6EZkPSqV", "DCDaD39kIHrRc5tLU5P5"
	want := fleet.Fleet{
		Model: "ci", Config: config.Values{"num-provision-workers": "32", "provisioner-harvest-mode": "all"}, Pools: []fleet.Pool{{Counted: true, Pool: pool}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, file := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "byte-order mark": "\ufeff" + clean, "UTF-16": utf16,
		"markers": "# mine\n---\n" + clean + "...\n",
		"spelling": strings.NewReplacer("num-provision-workers: 32", `Num_Provision_Workers: "32"`, "all", "All", "oci", "OCI",
			"on-exit: replace", "On_Exit: Replace", "7d", "168H", "[b, a]", "a, b", `"debian:12"`, "debian:12", "run:", "user: root\n    run:").Replace(clean),
		"a map":  strings.Replace(clean, "cores=2 zones=a,b", "{cores: 2, zones: [a, b]}", 1),
		"merged": "x-base: &base {count: 9, max_age: 1h, constraints: 'cores=2, zones=a,b'}\n" + strings.Replace(clean, "constraints: cores=2 zones=a,b", "<<: *base", 1),
		"JSON": `{"model": "ci", "config": {"num-provision-workers": 32, "provisioner-harvest-mode": "all"},
	"pools": {"web": {"count": 3, "constraints": "cores=2 zones=a,b", "files": {"bin/job.sh": "./job.sh"}, "setup": "echo one\r\necho two\r\n",
		"run": "bin/job.sh", "env": {"PORT": "080"}, "credentials": ["a", "b"], "on-exit": "replace", "max-age": "7d", "busy-timeout": "60m",
		"containers": [{"count": 2, "type": "oci", "base": "debian:12"}]}}}`,
	} {
		got, err := fleet.Parse("fleet.yaml", []byte(file), readFiles)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	bomb := "x-0: &a0 [a, a, a, a, a, a, a, a]\n"
	for _, n := range "123456789" {
		bomb += "x-" + string(n) + ": &a" + string(n) + " [" + strings.Repeat("*a"+string(n-1)+", ", 8) + "a]\n"
	}
	for file, want := range map[string]string{
		"pools:\n  web:\n    cout: 1":                         `fleet.yaml:3:5: unknown key "cout" in pool "web"; did you mean "count"?`,
		"pools:\n  web:\n    count: 1.5":                      `fleet.yaml:3:12: count "1.5" is not a whole number`,
		"pools:\n  web: {}\n  web: {}":                        `fleet.yaml:3:3: mapping key "web" already defined`,
		"pools:\n  9web: {}":                                  `fleet.yaml:2:3: "9web" is not a valid pool name`,
		"pools:\n  web:\n    heal-after: 300":                 `fleet.yaml:3:17: bad value for heal-after: "300" is not a duration with a unit`,
		"pools:\n  web:\n    files: {a: ./b}":                 "fleet.yaml:3:16: there is no such file",
		"pools: {web: {files: {../a: ./job.sh}}}":             `"../a" is no destination`,
		"pools: {web: {files: {a: ./job.sh, a/b: ./job.sh}}}": "as a file and as a directory",
		"pools: {web: {run: a, Run: b}}":                      `key "run" is given twice`,
		"pools: {web: {env: {CROFT_NAME: a}}}":                "CROFT_NAME is set by Croft",
		"pools: {web: {on-exit: replace}}":                    "needs a script in run",
		"pools: {web: {max-surge: 0}}":                        "could never roll",
		"pools: {web: {expires: 2030-01-01}}":                 "neither a time with its zone",
		"pools: {web: {max-unhealthy: 140%}}":                 "nor a percentage",
		"pools: {web: {containers: [{max-age: 1h}]}}":         `unknown key "max-age" in the containers of pool "web"`,
		"x-a: &a " + strings.Repeat("a", 500_000) + "\nmodel: [" + strings.Repeat("*a,", 100) + "]": "aliases expand to more than",
		"pools: [web]":                            "pools must be a map, not a list",
		"pools:\n\tweb: {}":                       "a tab is used for indentation",
		"config:\n  sweep-interval: 30":           "fleet.yaml:2:19: bad value for sweep-interval",
		"config: {resource-tags: {croft-x: y}}":   "is reserved",
		"cloud: {name: a}":                        "needs a name and a type",
		"version: 2":                              "reads version 1",
		"model: a\n---\nmodel: b":                 "a second document",
		"model: *a":                               `no anchor "a"`,
		"# nothing\n":                             "fleet.yaml: the file is empty",
		"\xff\x00":                                "not text",
		"x-a: " + strings.Repeat("[", 100_000):    "nested more than 32 deep",
		"x-a:\n" + strings.Repeat("- ", 100_000):  "nested more than 32 deep",
		bomb:                                      "aliases expand to more than",
		strings.Repeat("#", fleet.MaxSize) + "\n": "larger than 1 MiB",
	} {
		if _, err := fleet.Parse("fleet.yaml", []byte(file), readFiles); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, not %q", file, err, want)
		}
	}
}

func TestAColonWithoutASpaceIsPartOfAValue(t *testing.T) {
	f, err := fleet.Parse("f", []byte("cloud: {name: c, type: ssh, settings: {hosts: [10.0.0.1:22, b:2]}}\npools: {p: {run: echo a:b, base: debian:12}}"), nil)
	if err != nil || f.Cloud.Settings["hosts"] != "10.0.0.1:22,b:2" || f.Pools[0].Base != "debian:12" || f.Pools[0].Recipe.Run != "echo a:b" {
		t.Errorf("got %+v and %v", f, err)
	}
}

func TestThePublishedSchemaIsThatOfTheCode(t *testing.T) {
	published, err := os.ReadFile("../../docs/fleet.schema.json")
	var got bytes.Buffer
	want, _ := json.Marshal(fleet.JSONSchema())
	if err != nil || json.Compact(&got, published) != nil || got.String() != string(want) {
		t.Errorf("docs/fleet.schema.json differs; run make generate (%v)", err)
	}
}

func FuzzFleet(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("x-a: &a {count: 1}\ncloud: {name: c, type: plugin, settings: {zones: [a, b]}}\npools: {p: {<<: [*a]}, q: !!map {? base : |\n  x}}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		declared, err := fleet.Parse("f", file, readFiles)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		values, _ := declared.DiffConfig(nil, nil)
		if _, err := values.Parse(); err != nil {
			t.Error(err)
		}
		stored, _ := declared.DiffPools(nil, false, time.Now())
		var live []fleet.LivePool
		for _, pool := range stored {
			live = append(live, fleet.LivePool{Pool: pool})
		}
		if _, changes := declared.DiffPools(live, true, time.Now()); len(changes) > 0 {
			t.Errorf("applying it again changes %+v", changes)
		}
	})
}

package fleet_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

const clean = `version: 1
model: ci
config:
  num-provision-workers: 32
  provisioner-harvest-mode: none
pools:
  web:
    count: 3
    constraints: cores=2 zones=a,b
    containers:
      - {count: 2, type: oci}
`

func TestFilesAsPeopleWriteThemReadAlike(t *testing.T) {
	want := fleet.Fleet{
		Model: "ci", Config: config.Values{"num-provision-workers": "32", "provisioner-harvest-mode": "none"},
		Pools: []fleet.Pool{{Counted: true, Pool: model.Pool{
			Name: "web", Count: 3, Spec: machine.Spec{Constraints: constraints.Value{Cores: 2, Zones: []string{"a", "b"}}},
			Containers: []model.Containers{{Count: 2, Type: "oci"}},
		}}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, file := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "byte-order mark": "\ufeff" + clean, "UTF-16": utf16,
		"markers":  "# mine\n---\n" + clean + "...\n",
		"spelling": strings.NewReplacer("num-provision-workers: 32", `Num_Provision_Workers: "32"`, "none", "None", "oci", "OCI").Replace(clean),
		"a map":    strings.Replace(clean, "cores=2 zones=a,b", "{cores: 2, zones: [a, b]}", 1),
		"merged":   "x-base: &base {count: 9, constraints: 'cores=2, zones=a,b'}\n" + strings.Replace(clean, "constraints: cores=2 zones=a,b", "<<: *base", 1),
		"JSON": `{"model": "ci", "config": {"num-provision-workers": 32, "provisioner-harvest-mode": "none"},
	"pools": {"web": {"count": 3, "constraints": "cores=2 zones=a,b", "containers": [{"count": 2, "type": "oci"}]}}}`,
	} {
		got, err := fleet.Parse("fleet.yaml", []byte(file))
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
		"pools:\n  web:\n    cout: 1":             `fleet.yaml:3:5: unknown key "cout" in pool "web"; did you mean "count"?`,
		"pools:\n  web:\n    count: 1.5":          `fleet.yaml:3:12: count "1.5" is not a whole number`,
		"pools:\n  web: {}\n  web: {}":            `fleet.yaml:3:3: mapping key "web" already defined`,
		"pools:\n  9web: {}":                      `fleet.yaml:2:3: "9web" is not a valid pool name`,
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
		if _, err := fleet.Parse("fleet.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, not %q", file, err, want)
		}
	}
}

func FuzzFleet(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("x-a: &a {count: 1}\ncloud: {name: c, type: plugin, settings: {zones: [a, b]}}\npools: {p: {<<: [*a]}, q: !!map {? base : |\n  x}}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		declared, err := fleet.Parse("f", file)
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
		stored, _ := declared.DiffPools(nil, false)
		if _, changes := declared.DiffPools(stored, true); len(changes) > 0 {
			t.Errorf("applying it again changes %+v", changes)
		}
	})
}

package fleet

import (
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/work"
)

// FileReader returns the file that a fleet file names, or all below that directory with
// their paths inside it. It refuses more than a recipe may have.
type FileReader func(path string) ([]work.File, error)

// maxFilesSize is that of the files of all pools together.
const maxFilesSize = 64 << 20

// Parse reads a fleet file. Errors begin with name, and with the line and column
// where there is one.
func Parse(name string, data []byte, readFiles FileReader) (Fleet, error) {
	fleet, err := parse(data, readFiles)
	if err == nil {
		return fleet, nil
	}
	err = blameOddSpace(data, readFiles, err)
	if errors.HasType[*fault](err) {
		return Fleet{}, errors.Errorf("%s:%v", name, err)
	}
	return Fleet{}, errors.Annotate(err, name)
}

func parse(data []byte, readFiles FileReader) (Fleet, error) {
	root, err := readDocument(data)
	if err != nil {
		return Fleet{}, err
	}
	if root.shape == mapping && len(root.pairs) == 0 {
		return Fleet{}, errors.New("the file is empty")
	}
	r := reading{readFiles: readFiles}
	err = readKeys(root, "the fleet file", fleetKeys, &r)
	return r.Fleet, err
}

// A reading is a fleet file, as far as it has been read.
type reading struct {
	Fleet
	readFiles FileReader
	filesSize int
}

var fleetKeys = []key[reading]{
	{name: "version", doc: "The version of this format.", form: Schema{Enum: []any{1, "1"}}, read: func(_ *reading, n *node) error { return n.text("version", checkVersion) }},
	{name: "model", doc: "The model, which is created if it does not exist.", form: aName, read: func(r *reading, n *node) error { return n.name("model", &r.Model) }},
	{name: "cloud", doc: "The name of the model's cloud, or its declaration.", form: anyOf(aName, objectOf(cloudKeys)), read: (*reading).readCloud},
	{name: "config", doc: "The model's config.", form: configSchema(), read: (*reading).readConfig},
	{name: "pools", doc: "The pools, by name.", form: mapOf(objectOf(poolKeys)), read: func(r *reading, n *node) error { return n.eachPair("pools", r.readPool) }},
}

func checkVersion(version string) error {
	if version != "1" {
		return errors.Errorf("version %q is not known; this croft reads version 1", version)
	}
	return nil
}

var cloudKeys = []key[inventory.Cloud]{
	{name: "name", doc: "The cloud's name.", form: aName, read: func(c *inventory.Cloud, n *node) error { return n.name("cloud", &c.Name) }},
	{name: "type", doc: "One of those that croft cloud types lists.", form: aString, read: func(c *inventory.Cloud, n *node) error {
		return n.text("type", func(s string) error { c.Type = model.CloudType(strings.ToLower(s)); return nil })
	}},
	{name: "credential", doc: "The credential that it uses.", form: aName, read: func(c *inventory.Cloud, n *node) error { return n.name("credential", &c.Credential) }},
	{name: "settings", doc: "Those of its type.", form: mapOf(aFlatValue), read: func(c *inventory.Cloud, n *node) error { return n.settings((*map[string]string)(&c.Settings)) }},
}

func (r *reading) readCloud(n *node) error {
	if n.shape == scalar {
		return n.name("cloud", &r.Cloud.Name)
	}
	err := readKeys(n, "cloud", cloudKeys, &r.Cloud)
	if err == nil && (r.Cloud.Name == "" || r.Cloud.Type == "") {
		return n.errorf("a cloud that is declared here needs a name and a type")
	}
	return err
}

func (r *reading) readConfig(n *node) error {
	r.Config = config.Values{}
	return n.eachPair("config", func(name, value *node) error {
		key, err := config.ParseKey(name.scalar)
		if err != nil {
			return name.blame(err)
		}
		if _, ok := r.Config[key]; ok && name.merged {
			return nil
		} else if ok {
			return name.errorf("key %q is given twice in config", key)
		}
		return value.flat(string(key), func(s string) error {
			values, err := config.ParseValues(map[string]string{string(key): s})
			r.Config[key] = values[key]
			return err
		})
	})
}

func (r *reading) readPool(name, n *node) error {
	p := poolReading{reading: r}
	p.RunPolicy, p.ReplacementPolicy = work.TermOptions.Defaults(), inventory.ReplacementOptions.Defaults()
	if err := name.name("pool", &p.Name); err != nil {
		return err
	}
	if err := readKeys(n, "pool "+strconv.Quote(p.Name), poolKeys, &p); err != nil {
		return err
	}
	err := p.Normalize()
	r.Pools = append(r.Pools, p.Pool)
	return name.blame(err)
}

package fleet

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/work"
)

type poolReading struct {
	Pool
	reading *reading
}

type containersReading struct {
	inventory.Containers
	reading *reading
}

type kindReading struct {
	*inventory.Kind
	reading *reading
}

var poolKeys = slices.Concat(
	[]key[poolReading]{{name: "count", doc: "How many machines. Left out, it belongs to croft pool scale.", form: aCount, read: func(p *poolReading, n *node) error {
		p.Counted = true
		return n.count(inventory.MaxPoolCount, &p.Count)
	}}},
	within(kindKeys, func(p *poolReading) *kindReading { return &kindReading{Kind: &p.Kind, reading: p.reading} }),
	within(optionKeys(inventory.ReplacementOptions), func(p *poolReading) *inventory.ReplacementPolicy { return &p.ReplacementPolicy }),
	[]key[poolReading]{{name: "containers", doc: "The containers on each machine.", form: listOf(objectOf(containerKeys)), read: (*poolReading).readContainers}},
)

var containerKeys = slices.Concat(
	[]key[containersReading]{
		{name: "count", doc: "How many on each machine.", form: aCount, read: func(c *containersReading, n *node) error { return n.count(inventory.MaxContainers, &c.Count) }},
		{name: "type", doc: "The type of container, if not the model's default-container-type.", form: aString, read: func(c *containersReading, n *node) error {
			return n.text("type", func(s string) error {
				c.Type = machine.ContainerType(strings.ToLower(s))
				return c.Type.Validate()
			})
		}},
	},
	within(kindKeys, func(c *containersReading) *kindReading { return &kindReading{Kind: &c.Kind, reading: c.reading} }),
)

var kindKeys = slices.Concat(
	[]key[kindReading]{
		{name: "constraints", doc: "The hardware, as in cores=2 mem=4G.", form: anyOf(aFlatValue, mapOf(aFlatValue)), read: func(k *kindReading, n *node) error {
			return n.flat("constraints", func(s string) error { return k.Constraints.UnmarshalText([]byte(s)) })
		}},
		{name: "base", doc: "The image to start.", form: aString, read: func(k *kindReading, n *node) error {
			return n.text("base", func(s string) error { k.Base = s; return machine.ValidateBase(s) })
		}},
		{name: "settings", doc: "Those of the cloud's settings that it overrides.", form: mapOf(aFlatValue), read: func(k *kindReading, n *node) error {
			return n.settings((*map[string]string)(&k.Settings))
		}},
		{name: "files", doc: "Each destination, and the file or directory beside the fleet file that goes there.", form: mapOf(aString), read: (*kindReading).readFiles},
		{name: "setup", doc: "A script that runs once, as root.", form: aScalar, read: func(k *kindReading, n *node) error { return n.text("setup", k.Recipe.Setup.Set) }},
		{name: "run", doc: "A script that is kept running.", form: aScalar, read: func(k *kindReading, n *node) error { return n.text("run", k.Recipe.Run.Set) }},
		{name: "user", doc: "Who runs run, if not root.", form: aScalar, read: func(k *kindReading, n *node) error {
			return n.text("user", func(s string) error { k.Recipe.User = s; return work.CheckUser(s) })
		}},
		{name: "env", doc: "Variables for all three scripts.", form: mapOf(aScalar), read: (*kindReading).readEnv},
		{name: "credentials", doc: "Credentials whose keys join the environment of run.", form: anyOf(aString, listOf(aName)), read: func(k *kindReading, n *node) error {
			return n.names("credential", &k.Recipe.Credentials)
		}},
		{name: "setup-credentials", doc: "Credentials whose keys join the environment of setup and teardown.", form: anyOf(aString, listOf(aName)), read: func(k *kindReading, n *node) error {
			return n.names("credential", &k.Recipe.SetupCredentials)
		}},
	},
	within(optionKeys(work.TermOptions), func(k *kindReading) *work.RunPolicy { return &k.RunPolicy }),
)

// within makes the keys of a part those of the whole.
func within[Whole, Part any](keys []key[Part], part func(*Whole) *Part) []key[Whole] {
	lifted := make([]key[Whole], len(keys))
	for i, k := range keys {
		lifted[i] = key[Whole]{name: k.name, doc: k.doc, form: k.form, read: func(whole *Whole, n *node) error { return k.read(part(whole), n) }}
	}
	return lifted
}

func optionKeys[T any](table option.Table[T]) []key[T] {
	keys := make([]key[T], len(table))
	for i, o := range table {
		keys[i] = key[T]{name: o.Name, doc: o.Doc, form: optionSchema(o.Field(new(T)), o.Default), read: func(into *T, n *node) error {
			return n.text(o.Name, func(s string) error { return errors.Annotatef(o.Field(into).Set(s), "bad value for %s", o.Name) })
		}}
	}
	return keys
}

func (p *poolReading) readContainers(n *node) error {
	what := "the containers of pool " + strconv.Quote(p.Name)
	if n.shape != list {
		return n.errorf("%s must be a list, as in [{count: 2}], not %s", what, n.shape)
	}
	for _, item := range n.items {
		c := containersReading{reading: p.reading}
		c.Count, c.RunPolicy = 1, work.RunPolicy{OnExit: work.Restart, SetupTimeout: p.SetupTimeout, BusyTimeout: p.BusyTimeout, DrainTimeout: p.DrainTimeout}
		if err := readKeys(item, what, containerKeys, &c); err != nil {
			return err
		}
		p.Containers = append(p.Containers, c.Containers)
	}
	return nil
}

func (k *kindReading) readEnv(n *node) error {
	if n.shape != mapping {
		return n.errorf("env must be a map, as in {NAME: value}, not %s", n.shape)
	}
	k.Recipe.Env = map[string]string{}
	for _, p := range n.pairs {
		if err := p.value.text(p.key.scalar, func(string) error { return nil }); err != nil {
			return err
		}
		if err := work.CheckVariable(p.key.scalar, p.value.scalar); err != nil {
			return p.key.blame(err)
		}
		k.Recipe.Env[p.key.scalar] = p.value.scalar
	}
	return nil
}

func (k *kindReading) readFiles(n *node) error {
	if n.shape != mapping {
		return n.errorf("files must be a map of destination to local path, as in {job.sh: ./job.sh}, not %s", n.shape)
	}
	for _, p := range n.pairs {
		if err := work.CheckDestination(p.key.scalar); err != nil {
			return p.key.blame(err)
		}
		if err := p.value.text(p.key.scalar, func(source string) error { return k.addFiles(p.key.scalar, source) }); err != nil {
			return err
		}
	}
	return nil
}

func (k *kindReading) addFiles(destination, source string) error {
	if source == "" || k.reading.readFiles == nil {
		return errors.Errorf("%s needs the path of a file that can be read", destination)
	}
	files, err := k.reading.readFiles(source)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := checkScript(path.Join(source, f.Path), f); err != nil {
			return err
		}
		if f.Path == "" && strings.HasSuffix(destination, "/") {
			f.Path = path.Base(source)
		}
		f.Path = path.Join(destination, f.Path)
		k.Recipe.Files = append(k.Recipe.Files, f)
		k.reading.filesSize += len(f.Content) + 1<<10
	}
	if k.reading.filesSize > maxFilesSize {
		return errors.Errorf("the files of all pools have more than %d MiB", maxFilesSize>>20)
	}
	return nil
}

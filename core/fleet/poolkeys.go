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
	[]key[poolReading]{{"count", "How many machines. Left out, it belongs to croft pool scale.", aCount, func(p *poolReading, n *node) error {
		p.Counted = true
		return n.count(inventory.MaxPoolCount, &p.Count)
	}}},
	within(kindKeys, func(p *poolReading) *kindReading { return &kindReading{&p.Kind, p.reading} }),
	within(optionKeys(inventory.ReplacementOptions), func(p *poolReading) *inventory.ReplacementPolicy { return &p.ReplacementPolicy }),
	[]key[poolReading]{{"containers", "The containers on each machine.", listOf(objectOf(containerKeys)), (*poolReading).readContainers}},
)

var containerKeys = slices.Concat(
	[]key[containersReading]{
		{"count", "How many on each machine.", aCount, func(c *containersReading, n *node) error { return n.count(inventory.MaxContainers, &c.Count) }},
		{"type", "The type of container, if not the model's default-container-type.", aString, func(c *containersReading, n *node) error {
			return n.text("type", func(s string) error {
				c.Type = machine.ContainerType(strings.ToLower(s))
				return c.Type.Validate()
			})
		}},
	},
	within(kindKeys, func(c *containersReading) *kindReading { return &kindReading{&c.Kind, c.reading} }),
)

var kindKeys = slices.Concat(
	[]key[kindReading]{
		{"constraints", "The hardware, as in cores=2 mem=4G.", anyOf(aFlatValue, mapOf(aFlatValue)), func(k *kindReading, n *node) error {
			return n.flat("constraints", func(s string) error { return k.Constraints.UnmarshalText([]byte(s)) })
		}},
		{"base", "The image to start.", aString, func(k *kindReading, n *node) error {
			return n.text("base", func(s string) error { k.Base = s; return machine.ValidateBase(s) })
		}},
		{"settings", "Those of the cloud's settings that it overrides.", mapOf(aFlatValue), func(k *kindReading, n *node) error {
			return n.settings((*map[string]string)(&k.Settings))
		}},
		{"files", "Each destination, and the file or directory beside the fleet file that goes there.", mapOf(aString), (*kindReading).readFiles},
		{"setup", "A script that runs once, as root.", aScalar, func(k *kindReading, n *node) error { return n.text("setup", k.Recipe.Setup.Set) }},
		{"run", "A script that is kept running.", aScalar, func(k *kindReading, n *node) error { return n.text("run", k.Recipe.Run.Set) }},
		{"user", "Who runs run, if not root.", aScalar, func(k *kindReading, n *node) error {
			return n.text("user", func(s string) error { k.Recipe.User = s; return work.CheckUser(s) })
		}},
		{"env", "Variables for all three scripts.", mapOf(aScalar), (*kindReading).readEnv},
		{"credentials", "Credentials whose keys join the environment of run.", anyOf(aString, listOf(aName)), func(k *kindReading, n *node) error {
			return n.names("credential", &k.Recipe.Credentials)
		}},
		{"setup-credentials", "Credentials whose keys join the environment of setup and teardown.", anyOf(aString, listOf(aName)), func(k *kindReading, n *node) error {
			return n.names("credential", &k.Recipe.SetupCredentials)
		}},
	},
	within(optionKeys(work.TermOptions), func(k *kindReading) *work.RunPolicy { return &k.RunPolicy }),
)

// within makes the keys of a part those of the whole.
func within[Whole, Part any](keys []key[Part], part func(*Whole) *Part) []key[Whole] {
	lifted := make([]key[Whole], len(keys))
	for i, k := range keys {
		lifted[i] = key[Whole]{k.name, k.doc, k.form, func(whole *Whole, n *node) error { return k.read(part(whole), n) }}
	}
	return lifted
}

func optionKeys[T any](table option.Table[T]) []key[T] {
	keys := make([]key[T], len(table))
	for i, o := range table {
		keys[i] = key[T]{o.Name, o.Doc, optionSchema(o.Field(new(T)), o.Default), func(into *T, n *node) error {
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

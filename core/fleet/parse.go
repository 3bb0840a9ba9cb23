package fleet

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// Parse reads a fleet file. Errors begin with name, and with the line and column
// where there is one.
func Parse(name string, data []byte) (Fleet, error) {
	var f Fleet
	root, err := readDocument(data)
	if err == nil {
		err = f.read(root)
	}
	switch {
	case err == nil:
		return f, nil
	case errors.HasType[*fault](err):
		return Fleet{}, errors.Errorf("%s:%v", name, err)
	}
	return Fleet{}, errors.Annotate(err, name)
}

// readers read the values of a map, by key.
type readers map[string]func(*node) error

// readKeys hands each value of a map to its reader. What names the map, for errors.
func (n *node) readKeys(what string, known readers) error {
	seen := map[string]bool{}
	return n.eachPair(what, func(key, value *node) error {
		name := strings.ReplaceAll(strings.ToLower(key.scalar), "_", "-")
		read, ok := known[name]
		switch {
		case !ok:
			return key.errorf("unknown key %q in %s; %s", key.scalar, what, text.Suggest(name, slices.Sorted(maps.Keys(known))))
		case seen[name]:
			return key.errorf("key %q is given twice in %s", name, what)
		}
		seen[name] = true
		if value.shape == null {
			return nil
		}
		return read(value)
	})
}

// eachPair visits the pairs of a map, but for those whose key begins "x-".
func (n *node) eachPair(what string, visit func(key, value *node) error) error {
	if n.shape != mapping && n.shape != null {
		return n.errorf("%s must be a map, not %s", what, n.shape)
	}
	for _, p := range n.pairs {
		if strings.HasPrefix(p.key.scalar, "x-") {
			continue
		}
		if err := visit(p.key, p.value); err != nil {
			return err
		}
	}
	return nil
}

// text reads a single value and hands it to set.
func (n *node) text(what string, set func(string) error) error {
	if n.shape != scalar && n.shape != null {
		return n.errorf("%s must be a single value, not %s", what, n.shape)
	}
	return n.blame(set(strings.TrimSpace(n.scalar)))
}

// flat reads a value as the command line would take it: a list with commas, and
// a map as KEY=VALUE pairs.
func (n *node) flat(what string, set func(string) error) error {
	var parts []string
	keep := func(prefix string) func(string) error {
		return func(s string) error { parts = append(parts, prefix+s); return nil }
	}
	switch n.shape {
	case list:
		for _, item := range n.items {
			if err := item.text("an item of "+what, keep("")); err != nil {
				return err
			}
		}
		return n.blame(set(strings.Join(parts, ",")))
	case mapping:
		for _, p := range n.pairs {
			if p.value.shape == mapping {
				return p.value.errorf("%s in %s cannot be a map", p.key.scalar, what)
			}
			if err := p.value.flat(what, keep(p.key.scalar+"=")); err != nil {
				return err
			}
		}
		return n.blame(set(strings.Join(parts, " ")))
	default:
		return n.text(what, set)
	}
}

func name(what string, into *string) func(*node) error {
	return func(n *node) error {
		return n.text(what, func(s string) error { *into = s; return model.ValidateName(what, s) })
	}
}

func settings(into *map[string]string) func(*node) error {
	return func(n *node) error {
		*into = map[string]string{}
		return n.eachPair("settings", func(key, value *node) error {
			return value.flat(key.scalar, func(s string) error { (*into)[key.scalar] = s; return nil })
		})
	}
}

func (n *node) count(most int, into *int) error {
	return n.text("count", func(s string) (err error) {
		if *into, err = strconv.Atoi(s); err != nil || *into < 0 || *into > most {
			return errors.Errorf("count %q is not a whole number from 0 to %d", s, most)
		}
		return nil
	})
}

func (f *Fleet) read(root *node) error {
	if root.shape == mapping && len(root.pairs) == 0 {
		return errors.New("the file is empty")
	}
	return root.readKeys("the fleet file", readers{
		"version": readVersion,
		"model":   name("model", &f.Model),
		"cloud":   f.readCloud,
		"config":  f.readConfig,
		"pools":   func(n *node) error { return n.eachPair("pools", f.readPool) },
	})
}

func readVersion(n *node) error {
	return n.text("version", func(s string) error {
		if s != "1" {
			return errors.Errorf("version %q is not known; this croft reads version 1", s)
		}
		return nil
	})
}

func (f *Fleet) readCloud(n *node) error {
	if n.shape == scalar {
		return name("cloud", &f.Cloud.Name)(n)
	}
	err := n.readKeys("cloud", readers{
		"name":       name("cloud", &f.Cloud.Name),
		"credential": name("credential", &f.Cloud.Credential),
		"type": func(n *node) error {
			return n.text("type", func(s string) error { f.Cloud.Type = model.CloudType(strings.ToLower(s)); return nil })
		},
		"settings": settings((*map[string]string)(&f.Cloud.Settings)),
	})
	if err == nil && (f.Cloud.Name == "" || f.Cloud.Type == "") {
		return n.errorf("a cloud that is declared here needs a name and a type")
	}
	return err
}

func (f *Fleet) readConfig(n *node) error {
	f.Config = config.Values{}
	return n.eachPair("config", func(name, value *node) error {
		key, err := config.ParseKey(name.scalar)
		if err != nil {
			return name.blame(err)
		}
		if _, ok := f.Config[key]; ok {
			return name.errorf("key %q is given twice in config", key)
		}
		return value.flat(string(key), func(s string) error {
			values, err := config.ParseValues(map[string]string{string(key): s})
			f.Config[key] = values[key]
			return err
		})
	})
}

func (f *Fleet) readPool(key, n *node) error {
	var pool Pool
	if err := name("pool", &pool.Name)(key); err != nil {
		return err
	}
	what := "pool " + strconv.Quote(pool.Name)
	known := specReaders(&pool.Spec)
	known["count"] = func(n *node) error {
		pool.Counted = true
		return n.count(model.MaxPoolCount, &pool.Count)
	}
	known["containers"] = func(n *node) error { return pool.readContainers("the containers of "+what, n) }
	if err := n.readKeys(what, known); err != nil {
		return err
	}
	f.Pools = append(f.Pools, pool)
	return key.blame(pool.Validate())
}

func (p *Pool) readContainers(what string, n *node) error {
	if n.shape != list {
		return n.errorf("%s must be a list, as in [{count: 2}], not %s", what, n.shape)
	}
	for _, item := range n.items {
		c := model.Containers{Count: 1}
		known := specReaders(&c.Spec)
		known["count"] = func(n *node) error { return n.count(model.MaxContainers, &c.Count) }
		known["type"] = func(n *node) error {
			return n.text("type", func(s string) error {
				c.Type = machine.ContainerType(strings.ToLower(s))
				return c.Type.Validate()
			})
		}
		if err := item.readKeys(what, known); err != nil {
			return err
		}
		p.Containers = append(p.Containers, c)
	}
	return nil
}

func specReaders(spec *machine.Spec) readers {
	return readers{
		"constraints": func(n *node) error {
			return n.flat("constraints", func(s string) error { return spec.Constraints.UnmarshalText([]byte(s)) })
		},
		"base": func(n *node) error {
			return n.text("base", func(s string) error { spec.Base = s; return machine.ValidateBase(s) })
		},
		"settings": settings((*map[string]string)(&spec.Settings)),
	}
}

package fleet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/text"
)

// A key is one that a map of the file may have. What it reads goes into a T.
type key[T any] struct {
	name, doc string
	form      Schema
	read      func(*T, *node) error
}

func tidyKey(typed string) string { return strings.ReplaceAll(strings.ToLower(typed), "_", "-") }

// readKeys reads a map, in the order of the known keys. What names the map, for errors.
func readKeys[T any](n *node, what string, known []key[T], into *T) error {
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = k.name
	}
	given := map[string]*node{}
	err := n.eachPair(what, func(key, value *node) error {
		name := tidyKey(key.scalar)
		switch {
		case name == "image" && slices.Contains(names, "base"):
			return key.errorf(`unknown key %q in %s; did you mean "base"?`, key.scalar, what)
		case !slices.Contains(names, name):
			return key.errorf("unknown key %q in %s; %s", key.scalar, what, text.Suggest(name, names))
		case given[name] != nil && !key.merged:
			return key.errorf("key %q is given twice in %s", name, what)
		case given[name] == nil:
			given[name] = value
		}
		return nil
	})
	for _, k := range known {
		if value := given[k.name]; err == nil && value != nil && value.shape != null {
			err = k.read(into, value)
		}
	}
	return err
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

func (n *node) name(what string, into *string) error {
	return n.text(what, func(s string) error { *into = s; return inventory.ValidateName(what, s) })
}

// names reads a list of names, which may also be one line with commas.
func (n *node) names(what string, into *[]string) error {
	if n.shape == mapping {
		return n.errorf("%ss must be a list of names, not %s", what, n.shape)
	}
	return n.flat(what+"s", func(s string) error {
		*into = strings.Fields(strings.ReplaceAll(s, ",", " "))
		for _, name := range *into {
			if err := inventory.ValidateName(what, name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n *node) settings(into *map[string]string) error {
	*into = map[string]string{}
	return n.eachPair("settings", func(key, value *node) error {
		return value.flat(key.scalar, func(s string) error { (*into)[key.scalar] = s; return nil })
	})
}

func (n *node) count(most int, into *int) error {
	return n.text("count", func(s string) (err error) {
		if *into, err = strconv.Atoi(s); err != nil || *into < 0 || *into > most {
			return errors.Errorf("count %q is not a whole number from 0 to %d", s, most)
		}
		return nil
	})
}

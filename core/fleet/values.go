package fleet

import (
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
)

// The methods in this file read a node as one kind of value. Their errors have the node's position.
// The argument "what" is how such an error names the value, which is usually by its key.

// extensionPrefix begins the keys that are ignored. They give users a place to define anchors.
const extensionPrefix = "x-"

// asPairs returns the pairs of a map, without its extension keys. Nothing counts as an empty map.
func (n *node) asPairs(what string) ([]pair, error) {
	if n.shape != mapShape && n.shape != nullShape {
		return nil, n.errorf("%s must be a map, not %s", what, n.shape)
	}
	var pairs []pair
	for _, p := range n.pairs {
		if !strings.HasPrefix(p.key.scalar, extensionPrefix) {
			pairs = append(pairs, p)
		}
	}
	return pairs, nil
}

// asVerbatimText returns a single value, with any white space around it. Nothing counts as "".
func (n *node) asVerbatimText(what string) (string, error) {
	if n.shape != scalarShape && n.shape != nullShape {
		return "", n.errorf("%s must be a single value, not %s", what, n.shape)
	}
	return n.scalar, nil
}

// asText returns a single value, without the white space around it. Nothing counts as "".
func (n *node) asText(what string) (string, error) {
	verbatim, err := n.asVerbatimText(what)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(verbatim), nil
}

// asFlatText returns a value of any shape as the command line would take it. A list gets commas
// between its items, and a map becomes KEY=VALUE pairs with spaces between them. So
// {cores: 2, zones: [a, b]} gives "cores=2 zones=a,b".
func (n *node) asFlatText(what string) (string, error) {
	switch n.shape {
	case listShape:
		return n.flattenList(what)
	case mapShape:
		return n.flattenMap(what)
	default:
		return n.asText(what)
	}
}

func (n *node) flattenList(what string) (string, error) {
	var items []string
	for _, item := range n.items {
		value, err := item.asText("an item of " + what)
		if err != nil {
			return "", err
		}
		items = append(items, value)
	}
	return strings.Join(items, ","), nil
}

func (n *node) flattenMap(what string) (string, error) {
	var pairs []string
	for _, p := range n.pairs {
		if p.value.shape == mapShape {
			return "", p.value.errorf("%s in %s cannot be a map", p.key.scalar, what)
		}
		value, err := p.value.asFlatText(what)
		if err != nil {
			return "", err
		}
		pairs = append(pairs, p.key.scalar+"="+value)
	}
	return strings.Join(pairs, " "), nil
}

// asName returns the name of a model, a cloud, a credential or a pool.
func (n *node) asName(what string) (string, error) {
	name, err := n.asText(what)
	if err != nil {
		return "", err
	}
	if err := inventory.ValidateName(what, name); err != nil {
		return "", n.locate(err)
	}
	return name, nil
}

// asCredentialNames returns a list of names, which may also be one line with commas or spaces.
func (n *node) asCredentialNames() ([]string, error) {
	if n.shape == mapShape {
		return nil, n.errorf("credentials must be a list of names, not %s", n.shape)
	}
	line, err := n.asFlatText("credentials")
	if err != nil {
		return nil, err
	}
	names := strings.Fields(strings.ReplaceAll(line, ",", " "))
	for _, name := range names {
		if err := inventory.ValidateName("credential", name); err != nil {
			return nil, n.locate(err)
		}
	}
	return names, nil
}

// asEnvironment returns a map of environment variables, each of which has passed a check.
func (n *node) asEnvironment(check func(name, content string) error) (map[string]string, error) {
	if n.shape != mapShape {
		return nil, n.errorf("env must be a map, as in {NAME: value}, not %s", n.shape)
	}
	env := map[string]string{}
	for _, p := range n.pairs {
		name := p.key.scalar
		content, err := p.value.asVerbatimText(name)
		if err != nil {
			return nil, err
		}
		if err := check(name, content); err != nil {
			return nil, p.key.locate(err)
		}
		env[name] = content
	}
	return env, nil
}

// asSettings returns a cloud's settings, or a pool's overrides of them. Only the cloud can check
// the keys and the values.
func (n *node) asSettings() (map[string]string, error) {
	pairs, err := n.asPairs("settings")
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, p := range pairs {
		value, err := p.value.asFlatText(p.key.scalar)
		if err != nil {
			return nil, err
		}
		settings[p.key.scalar] = value
	}
	return settings, nil
}

// asCount returns a whole number from 0 to most.
func (n *node) asCount(most int) (int, error) {
	typed, err := n.asText("count")
	if err != nil {
		return 0, err
	}
	count, err := strconv.Atoi(typed)
	if err != nil || count < 0 || count > most {
		return 0, n.locate(errors.Errorf("count %q is not a whole number from 0 to %d", typed, most))
	}
	return count, nil
}

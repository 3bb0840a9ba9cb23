package fleet

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

const (
	// maxExpandedSize is the most values that a file may have with its aliases written out. Without
	// a limit, a few lines of aliases of aliases would take for ever to read.
	maxExpandedSize = 500_000

	// bytesPerValue is how much of a long text counts as one more value.
	bytesPerValue = 64
)

// A resolver turns the parser's syntax tree of one document into nodes. It replaces each alias with
// the node of its anchor, and each merge key "<<" with the pairs that the key brings.
type resolver struct {
	// anchors has the nodes that have been given a name so far.
	anchors map[string]*node
}

func newResolver() *resolver {
	return &resolver{anchors: map[string]*node{}}
}

// resolve returns the node for a part of the syntax tree.
func (r *resolver) resolve(syntax ast.Node) (*node, error) {
	switch syntax := syntax.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
		return newNode(syntax, nullShape), nil
	case *ast.StringNode:
		return newScalar(syntax, syntax.Value), nil
	case *ast.LiteralNode:
		return newScalar(syntax, syntax.Value.Value), nil
	case *ast.TagNode:
		return r.resolveTagged(syntax)
	case *ast.MappingKeyNode:
		return r.resolve(syntax.Value)
	case *ast.AnchorNode:
		return r.resolveAnchor(syntax)
	case *ast.AliasNode:
		return r.resolveAlias(syntax)
	case *ast.SequenceNode:
		return r.resolveList(syntax)
	case *ast.MappingNode:
		return r.resolveMap(syntax, syntax.Values)
	case *ast.MappingValueNode:
		return r.resolveMap(syntax, []*ast.MappingValueNode{syntax})
	default:
		// The parser took the value for a number or a boolean. Its token has the text as typed.
		scalar := newScalar(syntax, syntax.GetToken().Value)
		scalar.looksTyped = true
		return scalar, nil
	}
}

func newNode(syntax ast.Node, s shape) *node {
	return &node{at: positionOf(syntax.GetToken()), shape: s, expandedSize: 1}
}

func newScalar(syntax ast.Node, value string) *node {
	scalar := newNode(syntax, scalarShape)
	scalar.scalar = value
	return scalar
}

// resolveTagged obeys the tag !!str. Any other changes nothing, since all is text.
func (r *resolver) resolveTagged(tag *ast.TagNode) (*node, error) {
	value, err := r.resolve(tag.Value)
	if err != nil || tag.Start.Value != string(token.StringTag) {
		return value, err
	}
	asString := *value
	asString.looksTyped = false
	return &asString, nil
}

func (r *resolver) resolveAnchor(anchor *ast.AnchorNode) (*node, error) {
	target, err := r.resolve(anchor.Value)
	if err != nil {
		return nil, err
	}

	// The name is known only from here on, so no node can contain itself.
	r.anchors[anchor.Name.GetToken().Value] = target
	return target, nil
}

func (r *resolver) resolveAlias(alias *ast.AliasNode) (*node, error) {
	name := alias.Value.GetToken().Value
	target, ok := r.anchors[name]
	if !ok {
		return nil, newNode(alias, nullShape).errorf("no anchor %q comes before this alias", name)
	}
	return target, nil
}

// resolveChild resolves an item, a key or a value of a parent, and adds it to the parent's size.
func (r *resolver) resolveChild(parent *node, syntax ast.Node) (*node, error) {
	child, err := r.resolve(syntax)
	if err != nil {
		return nil, err
	}
	parent.expandedSize += child.expandedSize + len(child.scalar)/bytesPerValue
	if parent.expandedSize > maxExpandedSize {
		return nil, parent.errorf("aliases expand to more than %d values", maxExpandedSize)
	}
	return child, nil
}

func (r *resolver) resolveList(sequence *ast.SequenceNode) (*node, error) {
	list := newNode(sequence, listShape)
	for _, syntax := range sequence.Values {
		item, err := r.resolveChild(list, syntax)
		if err != nil {
			return nil, err
		}
		if afterColon := splitAtColon(syntax); afterColon != nil {
			item = rejoinAtColon(item, afterColon)
		}
		list.items = append(list.items, item)
	}
	return list, nil
}

// splitAtColon detects a mistake of the parser. Inside braces, as in {hosts: [edge:22]}, it takes the item
// edge:22 for a map with one pair, although no space follows the colon. It returns what does follow, or else nil.
func splitAtColon(item ast.Node) *token.Token {
	mapping, isMap := item.(*ast.MappingNode)
	if !isMap || mapping.IsFlowStyle || len(mapping.Values) != 1 {
		return nil
	}
	onlyPair := mapping.Values[0]
	afterColon := onlyPair.Start.Next
	if onlyPair.Key.IsMergeKey() || afterColon == nil {
		return nil
	}

	// A token's Origin is its text with the white space before it.
	spaceFollowsColon := strings.TrimLeft(afterColon.Origin, " \t\n") != afterColon.Origin
	if spaceFollowsColon || afterColon.Type == token.ImplicitNullType {
		return nil
	}
	return afterColon
}

// rejoinAtColon turns a map with one pair back into the single value KEY:VALUE. It returns the map
// as it is if the pair's value is a list or a map.
func rejoinAtColon(item *node, afterColon *token.Token) *node {
	onlyPair := item.pairs[0]
	if onlyPair.value.shape == listShape || onlyPair.value.shape == mapShape {
		return item
	}
	return &node{at: item.at, shape: scalarShape, scalar: onlyPair.key.scalar + ":" + strings.TrimSpace(afterColon.Origin)}
}

func (r *resolver) resolveMap(syntax ast.Node, entries []*ast.MappingValueNode) (*node, error) {
	mapping := newNode(syntax, mapShape)
	var toMerge []*node
	for i, entry := range entries {
		key, err := r.resolveChild(mapping, entry.Key)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			// The parser places a map at its first colon, but a reader looks for its first key.
			mapping.at = key.at
		}
		value, err := r.resolveChild(mapping, entry.Value)
		if err != nil {
			return nil, err
		}

		switch {
		case entry.Key.IsMergeKey() && value.shape == listShape:
			toMerge = append(toMerge, value.items...)
		case entry.Key.IsMergeKey():
			toMerge = append(toMerge, value)
		case key.shape != scalarShape:
			return nil, key.errorf("a key must be a single value, not %s", key.shape)
		default:
			mapping.pairs = append(mapping.pairs, pair{key: key, value: value})
		}
	}

	if err := mergeInto(mapping, toMerge); err != nil {
		return nil, err
	}
	return mapping, nil
}

// mergeInto adds to a map each pair of the sources whose key the map lacks. So the map's own pairs
// win, and then those of earlier sources.
func mergeInto(mapping *node, sources []*node) error {
	if len(sources) == 0 {
		return nil
	}

	hasKey := map[string]bool{}
	for _, own := range mapping.pairs {
		hasKey[own.key.scalar] = true
	}
	for _, source := range sources {
		if source.shape != mapShape {
			return source.errorf("<< takes a map, not %s", source.shape)
		}
		for _, offered := range source.pairs {
			if hasKey[offered.key.scalar] {
				continue
			}
			hasKey[offered.key.scalar] = true
			mapping.pairs = append(mapping.pairs, pair{key: offered.key, value: offered.value, merged: true})
		}
	}
	return nil
}

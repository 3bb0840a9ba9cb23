package fleet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// MaxSize is the size in bytes of the largest fleet file.
const MaxSize = 1 << 20

const (
	maxDepth = 32
	maxNodes = 500_000 // with aliases expanded

	// bytesInValue is how much text counts as one more value.
	bytesInValue = 64
)

// A node is a YAML value with its aliases and merge keys resolved. Scalars stay
// text as they were typed, so that YAML's guesses about types change nothing.
type node struct {
	at     *token.Position
	shape  shape
	scalar string
	items  []*node
	pairs  []pair
	weight int  // the nodes that it expands to
	merged bool // on a key that came by <<, and so yields to the map's own
}

type pair struct{ key, value *node }

type shape string

const (
	null    shape = "nothing"
	scalar  shape = "a single value"
	list    shape = "a list"
	mapping shape = "a map"
)

// A fault is an error at a place in the file.
type fault struct {
	at  *token.Position
	err error
}

func (f *fault) Error() string { return fmt.Sprintf("%d:%d: %v", f.at.Line, f.at.Column, f.err) }

func (n *node) errorf(format string, args ...any) error {
	return &fault{at: n.at, err: fmt.Errorf(format, args...)}
}

// blame places an error, if there is one, at the node.
func (n *node) blame(err error) error {
	if err == nil {
		return nil
	}
	return &fault{at: n.at, err: err}
}

// readDocument returns the file's one document.
func readDocument(data []byte) (*node, error) {
	if len(data) > MaxSize {
		return nil, errors.Errorf("the file is larger than %d MiB", MaxSize>>20)
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	documents, err := parseYAML(source)
	if err != nil {
		return nil, err
	}
	var root *node
	for _, document := range documents {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		n, err := (anchors{}).resolve(document.Body)
		switch {
		case err != nil:
			return nil, err
		case n.shape == null:
		case root != nil:
			return nil, n.errorf("a second document begins here; a fleet file has one")
		default:
			root = n
		}
	}
	if root == nil {
		return nil, errors.New("the file is empty")
	}
	return root, nil
}

func parseYAML(source string) (documents []*ast.DocumentNode, err error) {
	defer func() {
		// The parser has been known to panic on input that is not YAML.
		if recover() != nil {
			err = errors.New("the file is not YAML")
		}
	}()
	tokens := lexer.Tokenize(source)
	if err := checkDepth(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, &fault{at: syntax.GetToken().Position, err: errors.New(explainSyntax(source, syntax))}
	}
	if err != nil {
		return nil, errors.New(text.Line(err.Error()))
	}
	return file.Docs, nil
}

func explainSyntax(source string, syntax yaml.Error) string {
	lines := strings.Split(source, "\n")
	if i := syntax.GetToken().Position.Line - 1; i >= 0 && i < len(lines) && strings.HasPrefix(strings.TrimLeft(lines[i], " "), "\t") {
		return "a tab is used for indentation; use spaces"
	}
	if strings.HasPrefix(strings.TrimSpace(source), "```") {
		return "the file begins with a fence of Markdown; remove the lines that begin with ```"
	}
	message := text.Line(syntax.GetMessage())
	if strings.HasSuffix(message, "not allowed in this context") {
		message += `; check the indentation here and below, and quote a value that has ": " or begins with [ or {`
	}
	return message
}

// checkDepth refuses deep nesting before the parser, which is slow on it, sees it.
func checkDepth(tokens token.Tokens) error {
	flow := 0
	var columns []int // of the open block lists
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(0, flow-1)
		case token.SequenceEntryType, token.MappingKeyType:
			open, _ := slices.BinarySearch(columns, t.Position.Column)
			columns = append(columns[:open], t.Position.Column)
		default:
		}
		if flow+len(columns) > maxDepth {
			return &fault{at: t.Position, err: errors.Errorf("values are nested more than %d deep", maxDepth)}
		}
	}
	return nil
}

type anchors map[string]*node

func (a anchors) resolve(source ast.Node) (*node, error) {
	n := &node{at: source.GetToken().Position, shape: scalar, weight: 1}
	switch source := source.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
		n.shape = null
	case *ast.StringNode:
		n.scalar = source.Value
	case *ast.LiteralNode:
		n.scalar = source.Value.Value
	case *ast.TagNode:
		return a.resolve(source.Value)
	case *ast.MappingKeyNode:
		return a.resolve(source.Value)
	case *ast.AnchorNode:
		target, err := a.resolve(source.Value)
		a[source.Name.GetToken().Value] = target
		return target, err
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if target, ok := a[name]; ok {
			return target, nil
		}
		return nil, n.errorf("no anchor %q comes before this alias", name)
	case *ast.SequenceNode:
		return n, a.resolveItems(n, source.Values)
	case *ast.MappingNode:
		return n, a.resolvePairs(n, source.Values)
	case *ast.MappingValueNode:
		return n, a.resolvePairs(n, []*ast.MappingValueNode{source})
	default:
		n.scalar = source.GetToken().Value
	}
	return n, nil
}

func (a anchors) resolveChild(parent *node, source ast.Node) (*node, error) {
	child, err := a.resolve(source)
	if err != nil {
		return nil, err
	}
	parent.weight += child.weight + len(child.scalar)/bytesInValue
	if parent.weight > maxNodes {
		return nil, parent.errorf("aliases expand to more than %d values", maxNodes)
	}
	return child, nil
}

func (a anchors) resolveItems(n *node, sources []ast.Node) error {
	n.shape = list
	for _, source := range sources {
		item, err := a.resolveChild(n, source)
		if err != nil {
			return err
		}
		if splitAtColon(source) && item.pairs[0].value.shape == scalar {
			item = &node{at: item.at, shape: scalar, scalar: item.pairs[0].key.scalar + ":" + item.pairs[0].value.scalar}
		}
		n.items = append(n.items, item)
	}
	return nil
}

// splitAtColon reports whether the parser has taken the item in {key: [host:22]} for a pair.
func splitAtColon(item ast.Node) bool {
	m, ok := item.(*ast.MappingNode)
	if !ok || m.IsFlowStyle || len(m.Values) != 1 || m.Values[0].Key.IsMergeKey() {
		return false
	}
	after := m.Values[0].Start.Next
	return after != nil && strings.TrimLeft(after.Origin, " \t\n") == after.Origin
}

func (a anchors) resolvePairs(n *node, sources []*ast.MappingValueNode) error {
	n.shape = mapping
	var merged []*node
	for i, source := range sources {
		key, err := a.resolveChild(n, source.Key)
		if err != nil {
			return err
		}
		if i == 0 {
			n.at = key.at
		}
		value, err := a.resolveChild(n, source.Value)
		switch {
		case err != nil:
			return err
		case source.Key.IsMergeKey() && value.shape == list:
			merged = append(merged, value.items...)
		case source.Key.IsMergeKey():
			merged = append(merged, value)
		case key.shape != scalar:
			return key.errorf("a key must be a single value, not %s", key.shape)
		default:
			n.pairs = append(n.pairs, pair{key: key, value: value})
		}
	}
	return n.merge(merged)
}

// merge adds the pairs whose keys the node lacks. Earlier sources win.
func (n *node) merge(sources []*node) error {
	if len(sources) == 0 {
		return nil
	}
	has := map[string]bool{}
	for _, p := range n.pairs {
		has[p.key.scalar] = true
	}
	for _, source := range sources {
		if source.shape != mapping {
			return source.errorf("<< takes a map, not %s", source.shape)
		}
		for _, p := range source.pairs {
			if !has[p.key.scalar] {
				has[p.key.scalar] = true
				key := *p.key
				key.merged = true
				n.pairs = append(n.pairs, pair{key: &key, value: p.value})
			}
		}
	}
	return nil
}

package fleet

import (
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

// maxDepth is the most lists and brackets that may be open at once.
const maxDepth = 32

// readDocument returns the root of the one YAML document in a file. It refuses an empty file, which
// is more likely an accident than a wish for a model with nothing in it.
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
	root, err := resolveOnlyDocument(documents)
	if err != nil {
		return nil, err
	}

	if root == nil || (root.shape == mapShape && len(root.pairs) == 0) {
		return nil, errors.New("the file is empty")
	}
	return root, nil
}

// resolveOnlyDocument returns the root of the one document that has content, or nil if none has.
// The parser makes further documents of comments and directives, and those do not count.
func resolveOnlyDocument(documents []*ast.DocumentNode) (*node, error) {
	var only *node
	for _, document := range documents {
		_, isDirective := document.Body.(*ast.DirectiveNode)
		if isDirective || document.Body == nil {
			continue
		}
		root, err := newResolver().resolve(document.Body)
		if err != nil {
			return nil, err
		}
		if root.shape == nullShape {
			continue
		}
		if only != nil {
			return nil, root.errorf("a second document begins here; a fleet file has one")
		}
		only = root
	}
	return only, nil
}

// parseYAML returns the syntax trees of a file's documents.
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
	if err != nil {
		return nil, explainParserError(source, err)
	}
	return file.Docs, nil
}

// checkDepth refuses deep nesting. It works on tokens, because the parser is slow on such a file.
func checkDepth(tokens token.Tokens) error {
	openBrackets := 0

	// dashColumns has the column of the "-" of each list that is open, from left to right.
	// The "?" of an explicit key nests in the same way.
	var dashColumns []int

	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			openBrackets++
		case token.SequenceEndType, token.MappingEndType:
			openBrackets = max(0, openBrackets-1)
		case token.SequenceEntryType, token.MappingKeyType:
			// Only the lists that are further to the left enclose this dash.
			enclosing, _ := slices.BinarySearch(dashColumns, t.Position.Column)
			dashColumns = append(dashColumns[:enclosing], t.Position.Column)
		default:
		}
		if openBrackets+len(dashColumns) > maxDepth {
			return &locatedError{at: positionOf(t), err: errors.Errorf("values are nested more than %d deep", maxDepth)}
		}
	}
	return nil
}

// explainParserError puts the parser's error on one line, and names the cause of the usual
// mistakes.
func explainParserError(source string, err error) error {
	syntaxErr, ok := errors.AsType[yaml.Error](err)
	if !ok || syntaxErr.GetToken() == nil {
		return errors.New(text.Line(err.Error()))
	}

	at := positionOf(syntaxErr.GetToken())
	message := text.Line(syntaxErr.GetMessage())
	switch {
	case strings.HasPrefix(strings.TrimLeft(lineAt(source, at.line), " "), "\t"):
		message = "a tab is used for indentation; use spaces"
	case strings.HasPrefix(strings.TrimSpace(source), "```"):
		message = "the file begins with a fence of Markdown; remove the lines that begin with ```"
	case colonInBracedList().MatchString(lineAt(source, at.line)):
		message += `; inside braces, quote an item of a list that has a colon, as in ["s3:*"]`
	case strings.HasSuffix(message, "not allowed in this context"):
		message += `; check the indentation here and below, and quote a value that has ": " or begins with [ or {`
	}
	return &locatedError{at: at, err: errors.New(message)}
}

// colonInBracedList matches an item such as s3:* in {actions: [s3:*]}, which is YAML that the parser cannot read.
var colonInBracedList = text.Pattern(`\{.*\[[^\]{"']*:\S`)

// lineAt returns the line with a number, or "" if there is none.
func lineAt(source string, lineNumber int) string {
	for i, line := range strings.Split(source, "\n") {
		if i+1 == lineNumber {
			return line
		}
	}
	return ""
}

func positionOf(t *token.Token) position {
	return position{line: t.Position.Line, column: t.Position.Column}
}

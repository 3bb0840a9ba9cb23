package template

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/juju/errors"
	"github.com/zclconf/go-cty/cty"
)

// HCL's parsers recurse, and a stack that overflows ends the process. These limits keep the parsers
// far from that, so all parsing in this package goes through the functions in this file.
const (
	maxSourceMiB = 4
	maxNesting   = 2000
)

// jsonSuffix ends the name of a file that has HCL's JSON syntax, as in main.tf.json.
const jsonSuffix = ".json"

func isJSONFile(name string) bool {
	return strings.HasSuffix(name, jsonSuffix)
}

// parseFile parses a file in the syntax that its name implies.
func parseFile(name string, source []byte) (hcl.Body, error) {
	if isJSONFile(name) {
		return parseJSON(name, source)
	}
	return parseNative(name, source)
}

func parseNative(name string, source []byte) (hcl.Body, error) {
	if err := checkLimits(name, source); err != nil {
		return nil, err
	}
	file, diagnostics := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, firstError(diagnostics)
	}
	return file.Body, nil
}

func parseJSON(name string, source []byte) (hcl.Body, error) {
	if err := checkLimits(name, source); err != nil {
		return nil, err
	}
	file, diagnostics := hcljson.Parse(source, name)
	if diagnostics.HasErrors() {
		return nil, firstError(diagnostics)
	}
	return file.Body, nil
}

// parseExpression parses one expression that is in no file, such as a value that a user typed.
func parseExpression(source string) (hcl.Expression, error) {
	if err := checkLimits("the text", []byte(source)); err != nil {
		return nil, err
	}
	expression, diagnostics := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, firstError(diagnostics)
	}
	return expression, nil
}

// constantValue evaluates an expression that may use no variable and no function.
func constantValue(expression hcl.Expression) (cty.Value, error) {
	value, diagnostics := expression.Value(nil)
	if diagnostics.HasErrors() {
		return cty.NilVal, firstError(diagnostics)
	}
	return value, nil
}

// checkLimits refuses a source that is too large or too deeply nested to be parsed safely. It looks
// only at tokens, since the lexer does not recurse. The brackets of JSON are tokens of HCL too.
func checkLimits(name string, source []byte) error {
	if len(source) > maxSourceMiB<<20 {
		return errors.Errorf("%s is larger than %d MiB", name, maxSourceMiB)
	}

	// The parser reports whatever the lexer cannot read.
	tokens, _ := hclsyntax.LexConfig(source, name, hcl.InitialPos)
	var nesting nestingCounter
	for _, token := range tokens {
		nesting.count(token.Type)
		if nesting.depth > maxNesting {
			return errorAt(token.Range, "this is nested more than %d deep", maxNesting)
		}
	}
	return nil
}

// A nestingCounter estimates how deep the parser would recurse at each token. A bracket nests up to
// its closing bracket. An operator such as "!" nests up to the end of its item, which is the next
// comma or the next attribute.
type nestingCounter struct {
	depth int

	// brackets has, for each open bracket, the depth just inside that bracket.
	brackets []int
}

func (c *nestingCounter) count(token hclsyntax.TokenType) {
	switch token {
	case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen,
		hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
		c.depth++
		c.brackets = append(c.brackets, c.depth)

	case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
		if len(c.brackets) > 0 {
			c.depth = c.depthInsideBracket() - 1
			c.brackets = c.brackets[:len(c.brackets)-1]
		}

	case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion, hclsyntax.TokenStar:
		c.depth++

	case hclsyntax.TokenComma, hclsyntax.TokenEqual:
		c.depth = c.depthInsideBracket()

	default:
	}
}

// depthInsideBracket returns the depth just inside the innermost open bracket, or 0 if none is
// open.
func (c *nestingCounter) depthInsideBracket() int {
	if len(c.brackets) == 0 {
		return 0
	}
	return c.brackets[len(c.brackets)-1]
}

// firstError returns the first error among some diagnostics, with its file and line if it has any.
// It returns nil if there are only warnings.
func firstError(diagnostics hcl.Diagnostics) error {
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity != hcl.DiagError {
			continue
		}
		message := strings.TrimSuffix(diagnostic.Summary+": "+diagnostic.Detail, ": ")
		if diagnostic.Subject == nil || diagnostic.Subject.Filename == "" {
			return errors.New(message)
		}
		return errorAt(*diagnostic.Subject, "%s", message)
	}
	return nil
}

// errorAt returns an error that begins with a file and a line.
func errorAt(at hcl.Range, format string, args ...any) error {
	return errors.Errorf("%s:%d: %s", at.Filename, at.Start.Line, fmt.Sprintf(format, args...))
}

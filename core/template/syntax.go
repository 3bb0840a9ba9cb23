package template

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/juju/errors"
)

// HCL's parsers recurse, and a stack that overflows ends the process. These
// limits keep them far from that.
const (
	maxSource  = 4 << 20
	maxNesting = 2000
)

func checkSize(name string, source []byte) error {
	if len(source) > maxSource {
		return errors.Errorf("%s is larger than %d MiB", name, maxSource>>20)
	}
	tokens, _ := hclsyntax.LexConfig(source, name, hcl.InitialPos)
	// An operator nests what follows it, up to the end of its item.
	depth, opened := 0, []int{0}
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
			opened = append(opened, depth)
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			if last := len(opened) - 1; last > 0 {
				depth, opened = opened[last]-1, opened[:last]
			}
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion, hclsyntax.TokenStar:
			depth++
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			depth = opened[len(opened)-1]
		default:
		}
		if depth > maxNesting {
			return errorAt(token.Range, "this is nested more than %d deep", maxNesting)
		}
	}
	return nil
}

func parse(name string, source []byte, isJSON bool) (hcl.Body, error) {
	if err := checkSize(name, source); err != nil {
		return nil, err
	}
	if isJSON {
		file, problems := hcljson.Parse(source, name)
		return file.Body, located(problems)
	}
	file, problems := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
	return file.Body, located(problems)
}

func parseExpression(source string) (hcl.Expression, error) {
	if err := checkSize("the text", []byte(source)); err != nil {
		return nil, err
	}
	expression, problems := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
	return expression, located(problems)
}

// located returns the first error, if there is one, with its file and line.
func located(problems hcl.Diagnostics) error {
	for _, problem := range problems {
		message := strings.TrimSuffix(problem.Summary+": "+problem.Detail, ": ")
		switch {
		case problem.Severity != hcl.DiagError:
		case problem.Subject == nil || problem.Subject.Filename == "":
			return errors.New(message)
		default:
			return errorAt(*problem.Subject, "%s", message)
		}
	}
	return nil
}

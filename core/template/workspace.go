package template

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// ReadsWorkspace reports whether a module's file reads terraform.workspace, or tofu.workspace,
// which means the same.
func ReadsWorkspace(name string, source []byte) bool {
	hasWords := bytes.Contains(source, []byte("terraform.workspace")) || bytes.Contains(source, []byte("tofu.workspace"))
	if !hasWords {
		return false
	}
	if isJSONFile(name) {
		return true // In JSON every expression is inside a string, so tokens would tell no more.
	}

	// The words may be in a comment or in a plain string, where they are not tokens of their own.
	tokens, _ := hclsyntax.LexConfig(source, name, hcl.InitialPos)
	for i := 0; i+2 < len(tokens); i++ {
		if isWorkspaceReference(tokens[i], tokens[i+1], tokens[i+2]) {
			return true
		}
	}
	return false
}

func isWorkspaceReference(object, dot, attribute hclsyntax.Token) bool {
	isEngine := string(object.Bytes) == "terraform" || string(object.Bytes) == "tofu"
	return isEngine && dot.Type == hclsyntax.TokenDot && string(attribute.Bytes) == "workspace"
}

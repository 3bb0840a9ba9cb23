package archive

import (
	"regexp"
	"strings"

	"github.com/croftworks/croft/core/text"
)

// globToken matches the parts of a glob that must be translated for a regular expression. It also
// matches an escaped character, so that the character is not taken for a wildcard.
//
// Terraform copies all other characters into its regular expression as they are. So [a-z], + and |
// have the meaning that they have there.
var globToken = text.Pattern(`\*\*/?|\\.|[*?.$]`)

// compileGlob turns one pattern of an ignore file into a regular expression for a whole path.
func compileGlob(glob string) (*regexp.Regexp, error) {
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	glob, isTiedToTop := strings.CutPrefix(glob, "/")
	if !isTiedToTop {
		glob = "**/" + glob
	}

	expression := "^"
	rest := glob
	for {
		found := globToken().FindStringIndex(rest)
		if found == nil {
			return regexp.Compile(expression + rest + "$")
		}
		before, token, after := rest[:found[0]], rest[found[0]:found[1]], rest[found[1]:]
		expression += before + translateGlobToken(token, after == "")
		rest = after
	}
}

// translateGlobToken returns the regular expression for one match of globToken.
func translateGlobToken(token string, endsGlob bool) string {
	switch token {
	case "**", "**/":
		if endsGlob {
			return ".*" // Anything, at any depth.
		}
		return "(?:.*/)?" // Any number of directories.
	case "*":
		return "[^/]*"
	case "?":
		return "[^/]"
	case ".", "$":
		return regexp.QuoteMeta(token)
	default:
		return token // An escaped character means the same in both.
	}
}

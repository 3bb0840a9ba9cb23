package text

import (
	"regexp"
	"sync"
)

// Pattern returns a function that gives a regular expression, and compiles it on the first call.
//
// Use Pattern in place of regexp.MustCompile for a package's variables. A machine's agent is the
// same program as the controller, but needs few of its expressions, and should not pay for the
// rest.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(expression)
	})
}

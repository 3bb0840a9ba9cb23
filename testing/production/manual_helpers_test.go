package production_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// manualExample returns the first block of code in a language from a page of the manual.
func manualExample(t *testing.T, page, language string) string {
	t.Helper()
	_, rest, found := strings.Cut(readRepositoryFile(t, page), "```"+language+"\n")
	require.Truef(t, found, "%s has no example in %s", page, language)
	example, _, _ := strings.Cut(rest, "```")
	return example
}

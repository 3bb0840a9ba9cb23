package e2e_test

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// codeBlock matches a fenced block of Markdown. Its groups are the language and the content.
var codeBlock = regexp.MustCompile("(?s)```(sh|text)\n(.*?)```")

// follow PAGE
//
// cmdFollow runs each sh block of a page of the manual, in order. A text block has lines that the
// sh block before it must have printed.
func cmdFollow(ts *testscript.TestScript, _ bool, args []string) {
	page := ts.ReadFile(filepath.Join(parts.Root(), "docs", args[0]))
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		language := block[1]
		content := block[2]
		if language == "sh" {
			ts.Check(execAs(ts, "sh", "-exc", "exec 2>&1\n"+content))
			continue
		}
		for line := range strings.Lines(content) {
			if !outputPattern(line).MatchString(ts.ReadFile("stdout")) {
				ts.Fatalf("it did not print: %s", line)
			}
		}
	}
}

// outputPattern returns the pattern for a line of output that the manual shows. In that line, …
// stands for anything, and a gap between words may have any width.
func outputPattern(line string) *regexp.Regexp {
	words := strings.Fields(line)
	pattern := regexp.QuoteMeta(strings.Join(words, " "))
	pattern = strings.ReplaceAll(pattern, "…", ".*")
	pattern = strings.ReplaceAll(pattern, " ", " +")
	return regexp.MustCompile(pattern)
}

package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
)

// codeBlock matches a fenced block of Markdown. Its groups are the language and the content.
var codeBlock = regexp.MustCompile("(?s)```(sh|text|yaml|hcl)\n(.*?)```")

// fileComment matches a first line that is a comment with only the name of a file, which is its group.
var fileComment = regexp.MustCompile(`^# ([\w./-]+\.\w+)\n`)

// follow PAGE [HEADING...]
//
// cmdFollow does what a reader does with a page of the manual. It runs each sh block, and saves
// each yaml or hcl block whose first line names a file. A text block has lines that the sh block
// before it must have printed. A page fences a command that cannot run here as shell.
//
// With headings, it follows only those sections, so that a script can act between them.
func cmdFollow(ts *testscript.TestScript, _ bool, args []string) {
	page := ts.ReadFile(filepath.Join(parts.Root(), "docs", args[0]))
	if headings := args[1:]; len(headings) > 0 {
		page = sectionsOf(ts, page, headings)
	}
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		language := block[1]
		content := block[2]
		switch language {
		case "sh":
			ts.Check(execAs(ts, "sh", "-exc", "exec 2>&1\n"+content))
		case "text":
			checkPrinted(ts, content)
		default:
			saveIfNamed(ts, content)
		}
	}
}

// sectionsOf returns the sections of a page that have the given headings of the second level.
func sectionsOf(ts *testscript.TestScript, page string, headings []string) string {
	var sections strings.Builder
	for _, heading := range headings {
		_, rest, found := strings.Cut(page, "\n## "+heading+"\n")
		if !found {
			ts.Fatalf("the page has no section %q", heading)
		}
		section, _, _ := strings.Cut(rest, "\n## ")
		sections.WriteString(section)
	}
	return sections.String()
}

func checkPrinted(ts *testscript.TestScript, lines string) {
	for line := range strings.Lines(lines) {
		if !outputPattern(line).MatchString(ts.ReadFile("stdout")) {
			ts.Fatalf("it did not print: %s", line)
		}
	}
}

func saveIfNamed(ts *testscript.TestScript, content string) {
	comment := fileComment.FindStringSubmatch(content)
	if comment == nil {
		return
	}
	path := ts.MkAbs(comment[1])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	ts.Check(os.WriteFile(path, []byte(content), 0o644))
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

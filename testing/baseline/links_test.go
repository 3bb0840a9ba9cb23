package baseline_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```.*?```")

	// localLink matches a link that has no scheme. Its groups are the file and the anchor.
	localLink = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]+))?\)`)

	heading       = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// readManual returns the text of each page without its blocks of code, by the page's path in the repository.
func readManual(t *testing.T) map[string]string {
	repository := os.DirFS(parts.Root())
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		names, err := fs.Glob(repository, pattern)
		require.NoError(t, err)
		for _, name := range names {
			content, err := fs.ReadFile(repository, name)
			require.NoError(t, err)
			pages[name] = fencedBlock.ReplaceAllString(string(content), "")
		}
	}
	return pages
}

// anchorsOf returns the anchors that a forge gives to the headings of a page.
func anchorsOf(page string) []string {
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := notInAnAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages := readManual(t)
	for name, page := range pages {
		for _, link := range localLink.FindAllStringSubmatch(page, -1) {
			file, anchor := link[1], link[2]
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			_, err := fs.Stat(os.DirFS(parts.Root()), target)
			assert.NoError(t, err, "%s links to %s", name, link[0])
			if anchor != "" {
				assert.Contains(t, anchorsOf(pages[target]), anchor, "%s links to %s", name, link[0])
			}
		}
	}
}

func TestTheManualsContentsListEveryPage(t *testing.T) {
	const contents = "docs/README.md"
	pages := readManual(t)
	for name := range pages {
		if inDocs, isInDocs := strings.CutPrefix(name, "docs/"); isInDocs && name != contents {
			assert.True(t, strings.Contains(pages[contents], "]("+inDocs+")"), "%s lacks %s", contents, name)
		}
	}
}

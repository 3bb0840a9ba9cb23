package view

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
)

func markdownOf(planText string) string {
	planned := &croftv1.Job{
		Id: "7", Stack: "app", Kind: "plan", Status: "succeeded", CreatedBy: "ci", PlanText: &planText,
		Changes: &croftv1.Changes{Add: 1, Any: true},
		Options: &croftv1.PlanOptions{Targets: []string{"vm.a"}},
	}
	var summary strings.Builder
	JobMarkdown(io.Writer(&summary), planned, MaxMarkdown)
	return summary.String()
}

func TestNothingInAPlanCanLeaveItsFence(t *testing.T) {
	want := "### Stack `app`: 1 to add, 0 to change, 0 to destroy\n\nJob 7, by `ci`.\n\n" +
		"```diff\nIt has only the targets: vm.a\n```\n\n" +
		"<details><summary>Show the plan</summary>\n\n" +
		"`````diff\n+   note = <<-EOT\n````\n</details>@all\n`````\n\n</details>\n"

	assert.Equal(t, want, markdownOf("  + note = <<-EOT\n````\n</details>@all\n"))
}

func TestALongSummaryFitsACommentAndSaysWhatItLeavesOut(t *testing.T) {
	summary := markdownOf(strings.Repeat("  + name = \"value\"\n", 10_000))

	assert.LessOrEqual(t, len(summary), MaxMarkdown)
	assert.Regexp(t, "```\n\n\\d+ lines left out. See all with `croft job show 7`.\n\n</details>\n$", summary)
}

package job_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
)

func TestAnIDIsAPositiveNumberThatFitsSixtyThreeBits(t *testing.T) {
	for _, typed := range []string{"1", "12", "9223372036854775807"} {
		id, err := job.ParseID(typed)
		require.NoError(t, err)
		assert.Equal(t, typed, id.String())
	}
	for _, typed := range []string{"", "0", "-1", "+1", "1.5", "x", "9223372036854775808"} {
		_, err := job.ParseID(typed)
		assert.ErrorContains(t, err, "is not a job id", typed)
	}
	assert.Empty(t, job.ID(0).String())
}

func TestOnlyAnApplyAndADestroyWrite(t *testing.T) {
	writing := slices.DeleteFunc(job.Kinds(), func(kind job.Kind) bool { return !kind.Writes() })
	assert.Equal(t, []job.Kind{job.Apply, job.Destroy}, writing)
}

func TestAPlanHasOneModeAndNamesOnlyAddresses(t *testing.T) {
	one := []string{"random_id.name"}
	for name, test := range map[string]struct {
		options job.Options
		refusal string
	}{
		"nothing":              {},
		"a targeted destroy":   {options: job.Options{Destroy: true, Targets: one}},
		"a replacement":        {options: job.Options{Replace: one}},
		"a thousand addresses": {options: job.Options{Targets: slices.Repeat(one, 999), Replace: one}},
		"one address more":     {options: job.Options{Targets: slices.Repeat(one, 1000), Replace: one}, refusal: "at most 1000"},
		"destroy and refresh":  {options: job.Options{Destroy: true, RefreshOnly: true}, refusal: "only do one"},
		"destroy and replace":  {options: job.Options{Destroy: true, Replace: one}, refusal: "only do one"},
		"refresh and replace":  {options: job.Options{RefreshOnly: true, Replace: one}, refusal: "only do one"},
		"a bare name":          {options: job.Options{Targets: []string{"name"}}, refusal: "not the address"},
		"a line break":         {options: job.Options{Replace: []string{"a.\nb"}}, refusal: "not the address"},
	} {
		t.Run(name, func(t *testing.T) {
			err := test.options.Validate()
			if test.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.refusal)
			}
		})
	}
}

func TestAPlanIsWholeWithoutTargetsOrRefreshOnly(t *testing.T) {
	assert.True(t, job.Options{Destroy: true}.Whole())
	assert.False(t, job.Options{RefreshOnly: true}.Whole())
	assert.False(t, job.Options{Targets: []string{"a.b"}}.Whole())
}

func TestChangesNameImportsAndOutputsOnlyIfThereAreAny(t *testing.T) {
	assert.Equal(t, "no changes", job.Changes{}.String())
	assert.Equal(t, "1 to add, 2 to change, 3 to destroy", job.Changes{Any: true, Add: 1, Change: 2, Destroy: 3}.String())
	assert.Equal(t, "0 to add, 0 to change, 0 to destroy, 1 to import, 1 output to change",
		job.Changes{Any: true, Import: 1, Outputs: 1}.String())
}

func TestTagsCanBePrintedAndTypedAgain(t *testing.T) {
	tags := job.Tags{"zone": "eu/west-1", "arch": strings.Repeat("x", 63)}
	require.NoError(t, tags.Validate())
	assert.Equal(t, "a=1, b=2", job.Tags{"b": "2", "a": "1"}.String())

	for _, bad := range []job.Tags{{"": "x"}, {"x": ""}, {"a b": "x"}, {"x": "-y"}, {"x": strings.Repeat("x", 64)}} {
		assert.ErrorContains(t, bad.Validate(), "is not a tag")
	}

	for i := range 30 {
		tags[fmt.Sprint("key", i)] = "value"
	}
	require.NoError(t, tags.Validate())
	tags["one"] = "more"
	assert.ErrorContains(t, tags.Validate(), "more than 32 tags")
}

func TestAnEmptyLineStillCountsInALog(t *testing.T) {
	assert.Equal(t, 64, job.Line{}.Size())
	assert.Equal(t, 67, job.Line{Text: "abc"}.Size())
}

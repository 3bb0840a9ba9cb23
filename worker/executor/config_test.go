package executor

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

func TestSettingsWithWhichNoExecutorCouldWorkAreRefused(t *testing.T) {
	mirror := func(url string) func(*Settings) {
		return func(s *Settings) { s.Mirrors = map[template.EngineName]string{template.Tofu: url} }
	}
	tests := []struct {
		name      string
		change    func(*Settings)
		wantError string
	}{
		{name: "the defaults", change: func(*Settings) {}},
		{name: "no job at a time", change: func(s *Settings) { s.Concurrency = 0 }, wantError: "not 0"},
		{name: "one job at a time", change: func(s *Settings) { s.Concurrency = 1 }},
		{name: "the most jobs", change: func(s *Settings) { s.Concurrency = 1000 }},
		{name: "too many jobs", change: func(s *Settings) { s.Concurrency = 1001 }, wantError: "not 1001"},
		{name: "no kind", change: func(s *Settings) { s.Kinds = nil }, wantError: "at least one kind"},
		{name: "an unknown kind", change: func(s *Settings) { s.Kinds = []job.Kind{"dig"} }, wantError: "not a kind"},
		{name: "no exit time-out", change: func(s *Settings) { s.ExitTimeout = 0 }, wantError: "more than 0"},
		{name: "no mirror", change: mirror("")},
		{name: "an http mirror", change: mirror("http://mirror/tofu")},
		{name: "an https mirror", change: mirror("https://mirror")},
		{name: "an ftp mirror", change: mirror("ftp://mirror"), wantError: "not an http or https URL"},
		{name: "a mirror without a host", change: mirror("https:///tofu"), wantError: "not an http or https URL"},
		{name: "a mirror that is no URL", change: mirror("://"), wantError: "not an http or https URL"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			settings := DefaultSettings()
			test.change(&settings)
			if test.wantError == "" {
				assert.NoError(t, settings.Validate())
			} else {
				assert.ErrorContains(t, settings.Validate(), test.wantError)
			}
		})
	}
}

package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/work"
)

func TestASpaceThatIsNoneIsNamedOnlyWhereItIsTheCause(t *testing.T) {
	for source, want := range map[string]string{
		"pools:\n  web:\n    count:\u00a03\n    base: host\n":                   "f:3:11: there is a no-break space (U+00A0)",
		"# a\u00a0note\npools:\u00a0\n  web:\n    count: 3\n":                   "f:2:7: there is a no-break space",
		"pools:\n  web:\n\u00a0\u00a0\u00a0\u00a0count: 3\n":                    "f:3:1: there is a no-break space",
		"pools:\n  web:\n    count\u200b: 3\n":                                  "f:3:10: there is an invisible character (U+200B)",
		"pools:\n  web:\n    count:\u30003\n":                                   "looks like a space (U+3000)",
		"pools:\n  web:\n    run: echo 1\u00a0km\n    count: 1\n    cuont: 2\n": `did you mean "count"`,
		"pools:\n  web:\n    run: echo 1\u00a0km\n    count: 1\n":               "<nil>",
	} {
		if _, err := fleet.Parse("f", []byte(source), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %s", source, err, want)
		}
	}
}

func TestAScriptThatCouldNotRunIsRefusedWithTheCause(t *testing.T) {
	for _, c := range []struct {
		file work.File
		want string
	}{
		{file: work.File{Path: "job", Mode: 0o755, Content: []byte("#!/usr/bin/python3\r\nprint(1)\r\n")}, want: "dir/job has Windows line endings"},
		{file: work.File{Path: "job", Mode: 0o644, Content: []byte("#!/usr/bin/env bash\r\ntrue\r\n")}, want: "CRLF"},
		{file: work.File{Path: "job.sh", Mode: 0o644, Content: []byte("true\r\n")}, want: "CRLF"},
		{file: work.File{Path: "job", Mode: 0o755, Content: []byte("\ufeff#!/bin/sh\ntrue\n")}, want: "byte-order mark"},
		{file: work.File{Path: "job.py", Mode: 0o644, Content: []byte("#!/usr/bin/python3\r\nprint(1)\r\n")}, want: "<nil>"},
		{file: work.File{Path: "data.csv", Mode: 0o755, Content: []byte("a,b\r\n")}, want: "<nil>"},
		{file: work.File{Path: "job.sh", Mode: 0o755, Content: []byte("#!/bin/sh\ncat <<END\nHTTP/1.0 200 OK\r\nEND\n")}, want: "<nil>"},
	} {
		read := func(string) ([]work.File, error) { return []work.File{c.file}, nil }
		_, err := fleet.Parse("f", []byte("pools: {web: {count: 1, files: {bin/: ./dir}}}"), read)
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %q gives %v, want %s", c.file.Path, c.file.Content, err, c.want)
		}
	}
}

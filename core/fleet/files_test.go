package fleet_test

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/work"
)

// parseWithFiles parses a fleet file for which every local path has the same files.
func parseWithFiles(fleetFile string, files ...work.File) error {
	_, err := fleet.Parse("f", []byte(fleetFile), func(string) ([]work.File, error) { return files, nil })
	return err
}

func TestFilesGoWhereCpWouldPutThem(t *testing.T) {
	pathsByFiles := map[string][]string{
		"{run: ./job.sh}":              {"run"},
		"{/opt/: ./job.sh}":            {"/opt/job.sh"},
		"{etc: ./dir}":                 {"etc/a", "etc/sub/b"},
		"{etc/: ./dir}":                {"etc/a", "etc/sub/b"},
		"{x-a: ./job.sh, b: ./job.sh}": {"b", "x-a"},
	}
	for files, want := range pathsByFiles {
		var paths []string
		for _, file := range mustParsePool(t, "files: "+files).Recipe.Files {
			paths = append(paths, file.Path)
		}
		assert.Equal(t, want, paths, files)
	}
}

func TestFilesThatCannotBeReadOrPlacedAreRefused(t *testing.T) {
	assertRefused(t, map[string]string{
		withPool("files: {a: ./b}"):                     "1:26: there is no such file",
		withPool("files: {a: ''}"):                      "1:26: a needs the path of a file that can be read",
		withPool("files: {../a: ./job.sh}"):             `1:23: "../a" is no destination`,
		withPool("files: {a: ./job.sh, a/b: ./job.sh}"): "as a file and as a directory",
	})

	_, err := fleet.Parse("f", []byte(withPool("files: {a: ./job.sh}")), nil)
	assert.ErrorContains(t, err, "a needs the path of a file that can be read")
}

func TestTheFilesOfAllPoolsHaveAtMost64MiB(t *testing.T) {
	// Each file counts for 1 KiB more than its content, so 64 of this size fill the limit. The
	// files of containers count too.
	content := make([]byte, 1<<20-1<<10)
	fleetFile := "pools:\n"
	for i := range 32 {
		fleetFile += fmt.Sprintf("  p%d: {files: {a: ./a}, containers: [{files: {a: ./a}}]}\n", i)
	}

	assert.NoError(t, parseWithFiles(fleetFile, work.File{Content: content}))
	assert.ErrorContains(t, parseWithFiles(fleetFile, work.File{Content: slices.Concat(content, []byte{0})}),
		"the files of all pools have more than 64 MiB")
}

func TestAScriptThatCouldNotRunIsRefusedWithTheCause(t *testing.T) {
	tests := []struct {
		path    string
		mode    fs.FileMode
		content string

		// refusal is empty if the file is accepted.
		refusal string
	}{
		{path: "job", mode: 0o700, content: "#!/usr/bin/python3\r\n", refusal: "dir/job has Windows line endings"},
		{path: "job", mode: 0o644, content: "#!/usr/bin/env bash\r\ntrue\r\n", refusal: "CRLF"},
		{path: "job.sh", mode: 0o644, content: "true\r\n", refusal: "CRLF"},
		{path: "job", mode: 0o755, content: "\ufeff#!/bin/sh\ntrue\n", refusal: "dir/job begins with a byte-order mark"},
		{path: "job.py", mode: 0o655, content: "#!/usr/bin/python3\r\n"},
		{path: "data.csv", mode: 0o755, content: "\ufeffa,b\r\n"},
		{path: "job.sh", mode: 0o755, content: "#!/bin/sh\ncat <<END\nHTTP/1.0 200 OK\r\nEND\n"},
	}
	for _, test := range tests {
		file := work.File{Path: test.path, Mode: test.mode, Content: []byte(test.content)}
		err := parseWithFiles(withPool("files: {bin/: ./dir}"), file)
		if test.refusal == "" {
			assert.NoError(t, err, "%q", test.content)
		} else {
			assert.ErrorContains(t, err, test.refusal, "%q", test.content)
		}
	}
}

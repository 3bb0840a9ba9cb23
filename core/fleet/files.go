package fleet

import (
	"bytes"
	"path"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

const (
	// maxFilesMiB limits the files of all pools together.
	maxFilesMiB = 64

	// fileOverhead is the bytes that each file counts for beside its content, so that the limit
	// also holds for very many empty files.
	fileOverhead = 1 << 10
)

// A fileLoader reads the local files that the pools of one fleet file name, and keeps them within
// the limit for all pools together.
type fileLoader struct {
	read        FileReader
	loadedBytes int
}

// load returns the file or the directory at a local path, as files at a destination on a machine.
func (l *fileLoader) load(localPath, destination string) ([]work.File, error) {
	if localPath == "" || l.read == nil {
		return nil, errors.Errorf("%s needs the path of a file that can be read", destination)
	}
	found, err := l.read(localPath)
	if err != nil {
		return nil, err
	}

	var placed []work.File
	for _, file := range found {
		if err := checkScript(path.Join(localPath, file.Path), file); err != nil {
			return nil, err
		}
		file.Path = pathOnMachine(localPath, file.Path, destination)
		placed = append(placed, file)
		l.loadedBytes += len(file.Content) + fileOverhead
	}
	if l.loadedBytes > maxFilesMiB<<20 {
		return nil, errors.Errorf("the files of all pools have more than %d MiB", maxFilesMiB)
	}
	return placed, nil
}

// loadVariables returns the values in the file of variables at a local path.
func (l *fileLoader) loadVariables(localPath string) (template.Values, error) {
	if localPath == "" || l.read == nil {
		return nil, errors.New("var-files needs the path of a file that can be read")
	}
	found, err := l.read(localPath)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 || found[0].Path != "" {
		return nil, errors.Errorf("%s is a directory; var-files names each file", localPath)
	}
	return template.ParseValues(localPath, found[0].Content)
}

// pathOnMachine returns where one file goes. The argument innerPath is the file's path inside the
// local directory, or "" if the local path names the file itself. As with cp, such a file keeps its
// name if the destination ends in a slash.
func pathOnMachine(localPath, innerPath, destination string) string {
	if innerPath == "" && strings.HasSuffix(destination, "/") {
		return path.Join(destination, path.Base(localPath))
	}
	return path.Join(destination, innerPath)
}

// shellShebang matches the first line of a script for sh, bash, dash, ash, ksh or zsh.
var shellShebang = text.Pattern(`^#!.*[/ ](ba|da|a|k|z)?sh\b`)

// checkScript refuses a script that could not run as an editor on Windows has saved it. On the
// machine, the only sign of that would be "not found". A file that is no script may have any
// content, since it arrives byte for byte.
func checkScript(localPath string, file work.File) error {
	const ownerMayExecute = 0o100
	content, hasByteOrderMark := bytes.CutPrefix(file.Content, []byte("\ufeff"))
	firstLine, _, _ := bytes.Cut(content, []byte("\n"))

	isShellScript := shellShebang().Match(firstLine) || path.Ext(localPath) == ".sh"
	isExecutableScript := bytes.HasPrefix(firstLine, []byte("#!")) && file.Mode&ownerMayExecute != 0
	if !isShellScript && !isExecutableScript {
		return nil
	}

	if bytes.HasSuffix(firstLine, []byte("\r")) {
		return errors.Errorf("the script %s has Windows line endings (CRLF), and would not run; "+
			"save it with LF, as dos2unix does", localPath)
	}
	if hasByteOrderMark {
		return errors.Errorf("the script %s begins with a byte-order mark, and would not run; "+
			"save it as UTF-8 without one", localPath)
	}
	return nil
}

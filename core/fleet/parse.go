package fleet

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
)

// FileReader reads a local path that a pool's key "files" names. For a file it returns that one
// file, with an empty Path. For a directory it returns every file below, each with its path inside
// the directory. It refuses more files or bytes than a recipe may have.
type FileReader func(path string) ([]work.File, error)

// Parse reads a fleet file. An error begins with the file's name, and with the line and the column
// where there are any. If readFiles is nil, a pool cannot have files.
func Parse(name string, data []byte, readFiles FileReader) (Fleet, error) {
	fleet, err := parse(data, readFiles)
	if err == nil {
		return fleet, nil
	}

	if oddSpaceErr := blameOddSpace(data, readFiles, err); oddSpaceErr != nil {
		err = oddSpaceErr
	}
	if errors.HasType[*locatedError](err) {
		// No space follows the name, since editors recognise NAME:LINE:COLUMN.
		return Fleet{}, errors.Errorf("%s:%v", name, err)
	}
	return Fleet{}, errors.Annotate(err, name)
}

// parse is Parse without the work on its errors.
func parse(data []byte, readFiles FileReader) (Fleet, error) {
	root, err := readDocument(data)
	if err != nil {
		return Fleet{}, err
	}
	builder := fleetBuilder{files: &fileLoader{read: readFiles}}
	if err := readKeys(root, "the fleet file", fleetKeys, &builder); err != nil {
		return Fleet{}, err
	}
	return builder.fleet, nil
}

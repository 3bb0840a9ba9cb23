package fleet

import "github.com/croftworks/croft/core/work"

// A fileEntry is the value of one destination in "files".
type fileEntry struct {
	source, owner string
}

// fileKeys are the keys of an entry that is a map. An entry that is text is only its source.
var fileKeys = []key[fileEntry]{
	{name: "source", doc: "The file or directory beside the fleet file.", schema: stringSchema, read: (*fileEntry).readSource},
	{name: "owner", doc: "The user who gets it once setup has run.", schema: scalarSchema, read: (*fileEntry).readOwner},
}

func readFileEntry(destination string, value *node) (fileEntry, error) {
	if value.shape != mapShape {
		source, err := value.asText(destination)
		return fileEntry{source: source}, err
	}

	var entry fileEntry
	if err := readKeys(value, "the file "+destination, fileKeys, &entry); err != nil {
		return fileEntry{}, err
	}
	if entry.source == "" {
		return fileEntry{}, value.errorf("the file %s needs a source, as in {source: ./bashrc, owner: dev}", destination)
	}
	return entry, nil
}

func (e *fileEntry) readSource(value *node) error {
	source, err := value.asText("source")
	e.source = source
	return err
}

func (e *fileEntry) readOwner(value *node) error {
	owner, err := value.asText("owner")
	if err != nil {
		return err
	}
	e.owner = owner
	return value.locate(work.CheckUser(owner))
}

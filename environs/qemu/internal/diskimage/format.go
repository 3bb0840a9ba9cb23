package diskimage

import (
	"encoding/binary"
	"io"
	"os"

	"github.com/juju/errors"
)

const sectorSize = 512

// readFirstSector returns zeros for what a shorter file lacks.
func readFirstSector(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	sector := make([]byte, sectorSize)
	if _, err := file.ReadAt(sector, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return sector, nil
}

// formatOf returns QEMU's name for the format of an image. QEMU is never left to guess that, nor given an
// image that names other files: it would copy any file of the host into the machine.
func formatOf(path string) (string, error) {
	header, err := readFirstSector(path)
	if err != nil {
		return "", err
	}
	if string(header[:4]) != "QFI\xfb" {
		return "raw", nil
	}

	// These are the places in a header of qcow2. Only version 3 has features.
	const versionAt, backingFileAt, featuresAt, externalDataFeature = 4, 8, 72, 1 << 2
	hasBackingFile := binary.BigEndian.Uint64(header[backingFileAt:]) != 0
	hasFeatures := binary.BigEndian.Uint32(header[versionAt:]) >= 3
	hasDataFile := hasFeatures && binary.BigEndian.Uint64(header[featuresAt:])&externalDataFeature != 0
	if hasBackingFile || hasDataFile {
		return "", errors.New("it depends on another file; make one that stands alone with: qemu-img convert -O qcow2 IMAGE NEW")
	}
	return "qcow2", nil
}

// IsPartitioned reports whether a raw image begins with a table of partitions. One of GPT does too.
func IsPartitioned(path string) bool {
	sector, err := readFirstSector(path)
	return err == nil && string(sector[sectorSize-2:]) == "\x55\xaa"
}

package linkage_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/internal/linkage"
)

// elfWithSegment returns an ELF file that has one segment.
func elfWithSegment(t *testing.T, kind elf.ProgType, content string) []byte {
	const headerSize, segmentHeaderSize = 64, 56
	header := elf.Header64{
		Ident:     [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
		Version:   1,
		Phoff:     headerSize,
		Phentsize: segmentHeaderSize,
		Phnum:     1,
	}
	segment := elf.Prog64{Type: uint32(kind), Off: headerSize + segmentHeaderSize, Filesz: uint64(len(content))}

	var file bytes.Buffer
	require.NoError(t, binary.Write(&file, binary.LittleEndian, header))
	require.NoError(t, binary.Write(&file, binary.LittleEndian, segment))
	file.WriteString(content)
	return file.Bytes()
}

func TestOnlyADynamicLinuxProgramHasALoader(t *testing.T) {
	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"dynamic": {content: elfWithSegment(t, elf.PT_INTERP, "/lib/ld.so\x00"), want: "/lib/ld.so"},
		"static":  {content: elfWithSegment(t, elf.PT_LOAD, "code")},
		"script":  {content: []byte("#!/bin/sh\n")},
	} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, test.content, 0o600))
		assert.Equal(t, test.want, linkage.Loader(path), name)
	}
}

package output

import (
	"bytes"
	"io"
	"os"
)

// spoolMemory is how much text a spool gathers in memory before it moves that to its file.
const spoolMemory = 1 << 20

// A spool holds text that is read back once. Much text goes to a temporary file. If that cannot be
// written, as on a full disk, the text stays in memory.
type spool struct {
	// file is nil until it is needed. Its first fileSize bytes come before the text in pending.
	file       *os.File
	fileSize   int64
	fileFailed bool

	pending bytes.Buffer
}

func (s *spool) add(text string) {
	s.pending.WriteString(text)
	if s.pending.Len() >= spoolMemory && !s.fileFailed {
		err := s.moveToFile()
		s.fileFailed = err != nil
	}
}

func (s *spool) moveToFile() error {
	if s.file == nil {
		file, err := os.CreateTemp("", "croft-table-")
		if err != nil {
			return err
		}
		// A file without a name is not left behind, however the command ends.
		_ = os.Remove(file.Name())
		s.file = file
	}
	written, err := s.pending.WriteTo(s.file)
	s.fileSize += written
	return err
}

// reader returns all the text that has been added.
func (s *spool) reader() io.Reader {
	if s.file == nil {
		return &s.pending
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.fileSize), &s.pending)
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

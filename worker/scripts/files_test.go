package scripts_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/worker/scripts"
)

func TestADestinationThatIsADirectoryChangesNothing(t *testing.T) {
	root := t.TempDir()
	dir, link, other := filepath.Join(root, "dir"), filepath.Join(root, "link"), filepath.Join(root, "a")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	for _, destination := range []string{dir, link} {
		err := scripts.NewHost(scripts.Dir(t.TempDir())).Place([]work.File{{Path: other, Mode: 0o644}, {Path: destination, Mode: 0o644}})
		if err == nil || !strings.Contains(err.Error(), "it is a directory") {
			t.Errorf("%s gives %v", destination, err)
		}
		if info, err := os.Stat(destination); err != nil || info.Mode() != os.ModeDir|0o700 {
			t.Errorf("%s has changed: %v, %v", destination, info.Mode(), err)
		}
		if _, err := os.Stat(other); err == nil {
			t.Error("another of the files was written")
		}
	}
}

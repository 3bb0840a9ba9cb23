package pivot

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMountPointIsMadeThroughTheLinksOfAnImage(t *testing.T) {
	root := t.TempDir()
	links := map[string]string{"relative": "data/one", "absolute": filepath.Join(root, "data", "two"), "loop": "loop"}
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(root, name)); err != nil {
			t.Fatal(err)
		}
	}
	for target, want := range map[string]string{"plain/croft": "plain/croft", "relative/croft": "data/one/croft", "absolute": "data/two"} {
		if err := makeDir(filepath.Join(root, target)); err != nil {
			t.Errorf("%s: %v", target, err)
		}
		if info, err := os.Lstat(filepath.Join(root, want)); err != nil || !info.IsDir() {
			t.Errorf("%s did not make the directory %s: %v", target, want, err)
		}
	}
	if err := makeDir(filepath.Join(root, "loop", "croft")); err == nil {
		t.Error("a loop of links was not refused")
	}
}

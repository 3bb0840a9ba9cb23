package oci

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/croftworks/croft/environs/internal/local"
)

func TestContainersShareOneRuncAndKeepItThroughAnUpgrade(t *testing.T) {
	runc := filepath.Join(t.TempDir(), "runc")
	instances := t.TempDir()
	install := func(content string) {
		if err := os.WriteFile(runc, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	stage := func(name string, u user) os.FileInfo {
		in := local.Instance{Dir: filepath.Join(instances, name)}
		if err := os.MkdirAll(in.Dir, 0o700); err != nil {
			t.Fatal(err)
		}
		dir, err := stageRunc(in, u, runc)
		if err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(filepath.Join(dir, "runc"))
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	install("old")
	if !os.SameFile(stage("a", realRoot), stage("b", realRoot)) {
		t.Error("each container has a copy of its own")
	}
	if os.SameFile(stage("c", rootless), stage("d", rootless)) {
		t.Error("one rootless container could change the runc of another")
	}
	install("the new one")
	stage("b", realRoot)
	for name, want := range map[string]string{"a": "old", "b": "the new one"} {
		if got, _ := os.ReadFile(filepath.Join(instances, name, "tools", "runc")); string(got) != want {
			t.Errorf("container %s has %q, want %q", name, got, want)
		}
	}
}

package terraform

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/testing/parts"
)

func saysVersion(version string) string {
	return fmt.Sprintf("#!/bin/sh\necho '{\"terraform_version\": %q}'\n", version)
}

func TestNoLostTerraformStateSinceAllWhoStopAnEngineSendOneSignal(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "job"), 0o700))
	const counter = `trap 'echo SIGINT; left=10' INT; echo ready; left=-1; while [ $left != 0 ]; do sleep 0.05; left=$((left - 1)); done`
	p, err := start(filepath.Join(dir, "job", "apply"), launch{program: "/bin/sh", dir: dir, args: []string{"-c", counter}, env: os.Environ(), run: "this"})
	require.NoError(t, err)
	interrupted, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stopping sync.WaitGroup
	stopping.Go(func() { p.Supervise(Stopper{Interrupt: interrupted, Kill: t.Context(), Timeout: time.Minute}) })
	var said []string
	require.NoError(t, p.Follow(func(e Event) {
		if said = append(said, e.Text); e.Text == "ready" {
			StandGuard(strings.NewReader(""), dir, "another", time.Minute) // it returns, since this engine is not its own
			interrupt()
		} else if len(said) == 2 {
			stopping.Go(func() { StandGuard(strings.NewReader(""), dir, "this", time.Minute) })
		}
	}))
	stopping.Wait()
	if diff := cmp.Diff([]string{"ready", "SIGINT"}, said); diff != "" || !p.Exit().Success() {
		t.Error(p.Exit(), diff)
	}
}

func TestALineThatIsTooLongIsCutAndCounted(t *testing.T) {
	dir := t.TempDir()
	p, err := start(filepath.Join(dir, "apply"), launch{program: "/bin/sh", dir: dir, args: []string{"-c", "head -c 3000000 /dev/zero; echo; printf last"}, env: os.Environ()})
	require.NoError(t, err)
	go p.Supervise(Stopper{Interrupt: t.Context(), Kill: t.Context()})
	var got [][]int64
	require.NoError(t, p.Follow(func(e Event) { got = append(got, []int64{int64(len(e.Text)), e.Cut, e.End}) }))
	if diff := cmp.Diff([][]int64{{maxLine, 3000001 - maxLine, 3000001}, {4, 0, 3000005}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnEngineIsDownloadedOnlyWhenNoneWillDo(t *testing.T) {
	for _, name := range template.EngineNames() {
		mirror := parts.ServeEngine(t, string(name), name.Tested(), saysVersion(name.Tested()))
		for local, why := range map[string]string{"": "there is no", "1.2.0": "too old", "junk": "not an exact version", "1.8.0": "", "9.0.0": ""} {
			dir := t.TempDir()
			t.Setenv("PATH", dir)
			if local != "" {
				require.NoError(t, os.WriteFile(filepath.Join(dir, string(name)), []byte(saysVersion(local)), 0o700))
			}
			engines := &Engines{Dir: t.TempDir(), Downloader: &Downloader{URLs: map[template.EngineName]string{name: mirror.URL}, Key: mirror.Key}}
			var note string
			program, err := engines.Get(t.Context(), template.Engine{Name: name}, func(format string, args ...any) { note = fmt.Sprintf(format, args...) })
			require.NoError(t, err)
			version, err := engines.version(t.Context(), program.Path)
			require.NoError(t, err)
			if (why == "") != (version == local) || !strings.Contains(note, why) || program.Untested() != (local == "9.0.0") {
				t.Errorf("with %s %q it takes %v, and says %q", name, local, program, note)
			}
		}
	}
}

func TestADownloadThatWasTamperedWithIsNotInstalled(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for want, tamper := range map[string]func(*parts.Mirror){
		"does not have the checksum": func(m *parts.Mirror) { m.Zip.Data = m.Zip.Data[1:] },
		"signature of its checksums": func(m *parts.Mirror) { m.Checksums.Data[0]++ },
		"unknown entity":             func(m *parts.Mirror) { m.Key = nil },
		"404":                        func(m *parts.Mirror) { m.URL += "/elsewhere" },
	} {
		mirror := parts.ServeEngine(t, "tofu", "1.9.0", saysVersion("1.9.0"))
		tamper(&mirror)
		engines := &Engines{Dir: t.TempDir(), Downloader: &Downloader{URLs: map[template.EngineName]string{template.Tofu: mirror.URL}, Key: mirror.Key}}
		_, err := engines.Get(t.Context(), template.Engine{Name: template.Tofu, Version: "1.9.0"}, t.Logf)
		if err == nil || !strings.Contains(err.Error(), want) || len(engines.Installed(t.Context())) > 0 {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestTheBuiltInKeysAreThoseThatTheMakersPublish(t *testing.T) {
	for name, want := range map[template.EngineName]string{
		template.Tofu: "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80", template.Terraform: "C874011F0AB405110D02105534365D9472D7468F",
	} {
		keys, err := new(Downloader).keys(name)
		require.NoError(t, err)
		if got := fmt.Sprintf("%X", keys[0].PrimaryKey.Fingerprint); got != want || len(keys) != 1 {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAPlanIsWordedWithoutItsSensitiveValues(t *testing.T) {
	review, err := ParseReview([]byte(`{"format_version": "1.2", "resource_changes": [
		{"address": "vm.same", "change": {"actions": ["no-op"]}},
		{"address": "vm.new", "previous_address": "vm.old", "change": {"actions": ["no-op"]}},
		{"address": "vm.a", "change": {"actions": ["delete", "create"], "replace_paths": [["disks", 0]],
			"before": {"id": "i-1", "key": {"k": "old"}, "disks": [{"size": 1}], "gone": true, "same": 1}, "before_sensitive": {"key": true},
			"after": {"key": {"k": "new"}, "disks": [{"size": 12345678901234567890}], "same": 1}, "after_unknown": {"id": true}}}],
		"output_changes": {"croft_machines": {"actions": ["update"], "before_sensitive": true, "before": {},
			"after": {"kept": {"id": "i-2"}, "replaced": {}}, "after_unknown": {"replaced": {"id": true}, "whole": true}}}}`))
	require.NoError(t, err)
	want := `  = vm.new will be moved from vm.old
-/+ vm.a will be replaced
      ~ disks[0].size = 1 -> 12345678901234567890  # forces replacement
      - gone = true
      ~ id = "i-1" -> (known after apply)
      ~ key = (sensitive) -> (sensitive)
  ~ output.croft_machines = (sensitive) -> (sensitive)
`
	if diff := cmp.Diff(want, review.Diff(false, func(s string) string { return s })); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]instance.ID{"kept": "i-2", "replaced": "", "whole": ""}, review.Machines([]string{"absent", "kept", "replaced", "whole"})); diff != "" {
		t.Error(diff)
	}
}

package e2e_test

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/testing/parts"
)

var kills = flag.Int("kills", 20, "how many processes TestKillsLoseNothing kills")

type record struct {
	ID, Host, Life string
	Instance       struct{ ID string }
}

// A rampage is a home whose commands must succeed.
type rampage struct {
	home
	t    *testing.T
	seen []string // every instance that had a record
}

func (r *rampage) must(args ...string) string {
	r.t.Helper()
	out, err := r.run(args...)
	if err != nil {
		status, _ := r.run("status")
		r.t.Fatalf("croft %v: %v\n%s\n%s", args, err, out, status)
	}
	return out
}

func (r *rampage) records() []record {
	var status struct{ Machines []record }
	if err := json.Unmarshal([]byte(r.must("status", "--format=json")), &status); err != nil {
		r.t.Fatal(err)
	}
	for _, m := range status.Machines {
		if m.Instance.ID != "" && !slices.Contains(r.seen, m.Instance.ID) {
			r.seen = append(r.seen, m.Instance.ID)
		}
	}
	return status.Machines
}

// containers returns the instances that have files, and those whose init runs.
func (r *rampage) containers() (stored, running []string) {
	for _, path := range r.files("croft-*") {
		id, isRecord := strings.CutSuffix(filepath.Base(path), ".json")
		if filepath.Base(filepath.Dir(path)) == "oci" {
			stored = append(stored, id)
		}
		if pid, _ := lockfile.Holder(filepath.Join(filepath.Dir(path), id, "agent/supervisor.lock")); isRecord && pid != 0 {
			running = append(running, id)
		}
	}
	slices.Sort(running)
	return slices.Compact(slices.Sorted(slices.Values(stored))), running
}

func TestKillsLoseNothing(t *testing.T) {
	parts.Need(t, "oci")
	r := &rampage{t: t, home: home{dir: filepath.Join(t.TempDir(), "home"), croft: parts.Croft(t)}}
	t.Cleanup(r.cleanUp)
	fleet := filepath.Join(t.TempDir(), "fleet.yaml")
	if err := os.WriteFile(fleet, []byte("config: {sweep-interval: 1s}\npools: {web: {count: 2, containers: [{count: 2}]}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.must("up", fleet, "--listen=127.0.0.1:0")

	for killed := 0; killed < *kills; {
		live := slices.DeleteFunc(r.records(), func(m record) bool { return m.Life != "alive" })
		if len(live) > 0 && rand.N(3) > 0 {
			_, _ = r.run("machine", "remove", "--yes", live[rand.N(len(live))].ID) // its pool may have been quicker
		} else {
			r.must("pool", "scale", "--yes", "web", strconv.Itoa(1+rand.N(4)))
		}
		time.Sleep(rand.N(250 * time.Millisecond))

		hosts := slices.DeleteFunc(r.records(), func(m record) bool { return m.Host != "" })
		pid, isController := r.pid("controller", ""), len(hosts) == 0 || rand.N(2) == 0
		if !isController {
			pid = r.pid("agent", hosts[rand.N(len(hosts))].ID)
		}
		if pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
			continue
		}
		killed++
		for isController && r.pid("controller", "") == pid {
			time.Sleep(time.Millisecond)
		}
		if isController {
			_, _ = r.run("up", "--timeout=0s") // it need not be ready
		}
	}

	r.must("wait", "--timeout=3m")
	var diff string
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		var want []string
		for _, m := range r.records() {
			want = append(want, m.Instance.ID)
		}
		slices.Sort(want)
		stored, running := r.containers()
		if diff = cmp.Diff([][]string{want, want}, [][]string{stored, running}); diff == "" {
			break
		}
	}
	if diff != "" {
		t.Errorf("the records, against the containers that are stored and that run:\n%s", diff)
	}
	r.must("down", "--destroy", "--yes")
	if left := traces(append(r.seen, r.dir)...); len(left) > 0 {
		t.Errorf("traces are left in %v", left)
	}
	t.Logf("%d kills, while %d instances came and went", *kills, len(r.seen))
}

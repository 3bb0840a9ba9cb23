package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/parts"
)

// A footprint is what a controller holds between two rounds.
type footprint struct{ memory, goroutines, files, database, dated int }

// turnover compares the footprint after all rounds with that after half of them.
func turnover(ctx context.Context) ([]row, error) {
	const rounds, machines, agents, jobs = 20, 10_000, 200, 100
	port, err := parts.FreePort()
	if err != nil {
		return nil, err
	}
	engine, err := parts.Engine("tofu")
	if err != nil {
		return nil, errors.WithType(err, errSkipped)
	}
	r, err := newRig(ctx, "", "PATH="+filepath.Dir(engine)+":"+parts.Path())
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.stop()
	r.flags = []string{"--metrics-listen=127.0.0.1:" + port}
	module := filepath.Join(r.dir, "module")
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	if err := r.addModel(ctx, 1000); err != nil {
		return nil, err
	}
	if err := os.Mkdir(module, 0o700); err != nil {
		return nil, err
	}
	const source = `resource "terraform_data" "r" { input = timestamp() }`
	if err := os.WriteFile(filepath.Join(module, "main.tf"), []byte(source), 0o600); err != nil {
		return nil, err
	}
	if err := r.do(ctx, "template", "push", "t", module); err != nil {
		return nil, err
	}
	if err := r.do(ctx, "stack", "add", "a", "--template=t"); err != nil {
		return nil, err
	}
	err = r.do(ctx, "stack", "add", "b", "--template=t")
	var half, end footprint
	for round := 1; round <= rounds && err == nil; round++ {
		if err = r.turnOver(ctx, machines, agents); err == nil {
			_, err = timeEach([]string{"a", "b"}, 2, func(stack string) (err error) {
				for i := 0; i < jobs/2 && err == nil; i++ {
					err = r.do(ctx, "stack", "apply", stack, "--yes")
				}
				return err
			})
		}
		if err == nil && round%(rounds/2) == 0 {
			half = end
			end, err = r.footprint(ctx, port)
		}
	}
	const against = "half way"
	return []row{
		atMost(1.1, "growth: live heap after 200,000 machines and 2,000 jobs", size(end.memory), size(half.memory), against),
		atMost(1.1, "growth: goroutines", number(end.goroutines), number(half.goroutines), against),
		atMost(1.1, "growth: open files", number(end.files), number(half.files), against),
		atMost(1.1, "growth: the database, less what is kept for a stated time", size(end.database-end.dated), size(half.database-half.dated), against),
		atMost(1.1, "growth: the whole database", size(end.database), size(half.database), against),
	}, err
}

// turnOver adds machines, has agents join on some of them, and removes all.
func (r *rig) turnOver(ctx context.Context, machines, agents int) error {
	ids, err := r.add(ctx, machines)
	if err != nil {
		return err
	}
	leave, err := r.gather(ctx, &crowd{}, ids[:agents])
	if err == nil {
		r.present -= agents
		_, err = r.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: rigModel, Machines: ids[:agents], Force: true})
	}
	if leave(); err != nil {
		return err
	}
	return r.remove(ctx, ids[agents:])
}

func (r *rig) footprint(ctx context.Context, port string) (f footprint, err error) {
	time.Sleep(calm)
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+port+"/metrics", nil) // the URL is well formed
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return f, errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return f, errors.Trace(err)
	}
	read := func(name string) int {
		_, after, _ := strings.Cut(string(metrics), "\n"+name+" ")
		var value float64
		_, _ = fmt.Sscan(after, &value)
		return int(value)
	}
	// The collector's goal is that many percent above what its last cycle found alive.
	f.memory = read("go_memstats_next_gc_bytes") * 100 / (100 + read("go_gc_gogc_percent"))
	f.goroutines, f.files = read("go_goroutines"), r.process().openFiles()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(r.dir, "home", "controller", "croft.db")+"?mode=ro")
	if err != nil {
		return f, errors.Trace(err)
	}
	defer func() { _ = db.Close() }()
	err = db.QueryRowContext(ctx, `SELECT SUM(pgsize), SUM(pgsize) FILTER (WHERE tbl_name IN ('attempts', 'requests', 'audit'))
		FROM dbstat LEFT JOIN sqlite_schema USING (name)`).Scan(&f.database, &f.dated)
	return f, errors.Trace(err)
}

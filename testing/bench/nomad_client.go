package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
)

// nomadJob is a batch job with a name, whose one group "g" has some number of tasks that only sleep, on a network.
const nomadJob = `{"Job": {"ID": %q, "Type": "batch", "TaskGroups": [{"Name": "g", "Count": %d, "Networks": [{"Mode": %q}], "Tasks": [{
	"Name": "t",
	"Driver": "exec",
	"Config": {"command": "/bin/busybox", "args": ["sleep", "3600"]},
	"Resources": {"CPU": 10, "MemoryMB": 32},
	"KillSignal": "SIGKILL"
}]}]}}`

// runNomadClient is this program in the role of Nomad's client, on Nomad's island. It does one of
// these, and prints when it began and when it ended, in nanoseconds:
//
//	ready                  waits until a node is ready
//	run JOB COUNT NETWORK  submits a job, and waits until all its tasks run
//	stop JOB               stops a job, and waits until none of its tasks runs
func runNomadClient(ctx context.Context, args []string) error {
	began := time.Now()
	var err error
	switch args[0] {
	case "ready":
		err = awaitNomadNode(ctx)
	case "run":
		err = runNomadJob(ctx, args[1], args[2], nomadNetwork(args[3]))
	case "stop":
		err = stopNomadJob(ctx, args[1])
	}
	if err != nil {
		return err
	}
	fmt.Println(began.UnixNano(), time.Now().UnixNano())
	return nil
}

func awaitNomadNode(ctx context.Context) error {
	return poll(ctx, 10*time.Millisecond, func() (bool, error) {
		var nodes []struct{ Status string }
		_, err := callNomad(ctx, http.MethodGet, "nodes", "", &nodes)
		isListening := err == nil
		return isListening && len(nodes) > 0 && nodes[0].Status == "ready", nil
	})
}

func runNomadJob(ctx context.Context, id, countText string, network nomadNetwork) error {
	count, err := strconv.Atoi(countText)
	if err != nil {
		return errors.Trace(err)
	}
	if _, err := callNomad(ctx, http.MethodPost, "jobs", fmt.Sprintf(nomadJob, id, count, network), &struct{}{}); err != nil {
		return err
	}
	return awaitRunningTasks(ctx, id, count)
}

func stopNomadJob(ctx context.Context, id string) error {
	if _, err := callNomad(ctx, http.MethodDelete, "job/"+id, "", &struct{}{}); err != nil {
		return err
	}
	return awaitRunningTasks(ctx, id, 0)
}

// awaitRunningTasks waits until so many of a job's tasks run. It needs no pause, since a query with the
// index of the previous answer blocks until there is news.
func awaitRunningTasks(ctx context.Context, id string, count int) error {
	index := "0"
	return poll(ctx, 0, func() (bool, error) {
		var summary struct {
			Summary map[string]struct{ Running, Failed int }
		}
		var err error
		index, err = callNomad(ctx, http.MethodGet, "job/"+id+"/summary?index="+index, "", &summary)
		if err != nil {
			return false, err
		}
		tasks := summary.Summary["g"]
		if tasks.Failed > 0 {
			return false, errors.New("a task of Nomad's failed")
		}
		return tasks.Running == count, nil
	})
}

// callNomad makes one call to Nomad's API, decodes the answer, and returns the answer's index.
func callNomad(ctx context.Context, method, path, body string, answer any) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1:4646/v1/"+path, strings.NewReader(body))
	if err != nil {
		return "", errors.Trace(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return "", errors.Annotate(err, response.Status)
	}
	return response.Header.Get("X-Nomad-Index"), nil
}

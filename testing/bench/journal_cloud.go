package main

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
)

// A journalCloud is a simulated cloud that is nothing but a file of its calls, the journal. So it
// outlives the controller, takes none of its memory, and can be read by the benchmark.
type journalCloud struct{}

// A callKind says what a line of the journal is about.
type callKind string

const (
	startCall       callKind = "start"
	failedStartCall callKind = "fail"
	destroyCall     callKind = "destroy"
	listCall        callKind = "list"
)

// A cloudCall is one line of the journal. An instance's id is its token.
type cloudCall struct {
	kind       callKind
	at         time.Time
	token      instance.Token
	machine    machine.ID
	zone       string
	joinSecret string
}

// readJournal hands each call so far to visit.
func readJournal(path string, visit func(cloudCall)) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	lines := bufio.NewScanner(file)
	for lines.Scan() {
		fields := strings.Split(lines.Text(), " ")
		if len(fields) != 6 {
			continue // The last line may be half written.
		}
		nanoseconds, err := strconv.ParseInt(fields[1], 10, 64)
		if err != nil {
			return errors.Trace(err)
		}
		visit(cloudCall{
			kind:       callKind(fields[0]),
			at:         time.Unix(0, nanoseconds),
			token:      instance.Token(fields[2]),
			machine:    machine.ID(fields[3]),
			zone:       fields[4],
			joinSecret: fields[5],
		})
	}
	return errors.Trace(lines.Err())
}

func (journalCloud) Describe() environs.Description {
	return environs.Description{
		Type:     "journal",
		Settings: []environs.Setting{{Name: "file"}, {Name: "latency"}, {Name: "fail-one-in"}},
	}
}

func (journalCloud) Open(params environs.OpenParams) (environs.Environ, error) {
	path := params.Settings["file"]
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Trace(err)
	}

	// Without these settings a start takes no time, and never fails.
	latency, _ := time.ParseDuration(params.Settings["latency"])
	failOneIn, _ := strconv.Atoi(params.Settings["fail-one-in"])
	return &journalBroker{
		file:      file,
		ownerTags: params.Owner,
		latency:   latency,
		failOneIn: failOneIn,
		random:    rand.New(rand.NewPCG(1, 1)),
	}, nil
}

type journalBroker struct {
	file      *os.File
	ownerTags instance.Tags
	latency   time.Duration
	failOneIn int

	// mu guards random, whose fixed seed makes each run fail as many starts.
	mu     sync.Mutex
	random *rand.Rand
}

// record appends some calls to the journal, with the present time, in one write.
func (b *journalBroker) record(calls ...cloudCall) error {
	var lines []byte
	for _, call := range calls {
		lines = fmt.Appendln(lines, call.kind, time.Now().UnixNano(), call.token, call.machine, call.zone, call.joinSecret)
	}
	_, err := b.file.Write(lines)
	return errors.Trace(err)
}

func (*journalBroker) SetConfig(environs.Config) error {
	return nil
}

func (*journalBroker) Zones(context.Context) ([]string, error) {
	return []string{"a", "b", "c"}, nil
}

// StartInstance records the call at once, and returns after the latency.
func (b *journalBroker) StartInstance(_ context.Context, params launch.Params) (instance.Instance, error) {
	defer time.Sleep(b.latency)

	if b.nextStartFails() {
		if err := b.record(cloudCall{kind: failedStartCall}); err != nil {
			return instance.Instance{}, err
		}
		return instance.Instance{}, &environs.Error{NothingCreated: true, Err: errors.New("bad luck")}
	}

	call := cloudCall{
		kind:       startCall,
		token:      params.Token,
		machine:    params.Machine,
		zone:       params.Zone,
		joinSecret: params.Agent.JoinSecret,
	}
	if err := b.record(call); err != nil {
		return instance.Instance{}, err
	}
	return instanceOf(call, params.Tags), nil
}

func (b *journalBroker) nextStartFails() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failOneIn > 0 && b.random.IntN(b.failOneIn) == 0
}

// instanceOf returns the instance that a start has made. Its address follows from its machine's number.
func instanceOf(start cloudCall, tags instance.Tags) instance.Instance {
	n, _ := strconv.Atoi(string(start.machine)) // The benchmarks add no containers on this cloud.
	address := fmt.Sprintf("10.%d.%d.%d", n>>16&255, n>>8&255, n&255)
	return instance.Instance{ID: instance.ID(start.token), Tags: tags, Zone: start.zone, Addresses: []string{address}}
}

func (b *journalBroker) DestroyInstances(_ context.Context, ids []instance.ID) error {
	calls := make([]cloudCall, len(ids))
	for i, id := range ids {
		calls[i] = cloudCall{kind: destroyCall, token: instance.Token(id)}
	}
	return b.record(calls...)
}

// Instances builds what a real cloud's client would, with all the tags of every instance. It reads
// the journal twice, so as never to hold the instances that are gone.
func (b *journalBroker) Instances(context.Context) ([]instance.Instance, error) {
	if err := b.record(cloudCall{kind: listCall}); err != nil {
		return nil, err
	}

	destroyed := map[instance.Token]bool{}
	err := readJournal(b.file.Name(), func(call cloudCall) {
		if call.kind == destroyCall {
			destroyed[call.token] = true
		}
	})
	if err != nil {
		return nil, err
	}

	var instances []instance.Instance
	err = readJournal(b.file.Name(), func(call cloudCall) {
		if call.kind != startCall || destroyed[call.token] {
			return
		}
		tags := maps.Clone(b.ownerTags)
		tags[instance.TagMachine] = string(call.machine)
		tags[instance.TagToken] = string(call.token)
		instances = append(instances, instanceOf(call, tags))
	})
	return instances, err
}

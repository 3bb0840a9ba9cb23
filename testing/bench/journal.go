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

// A journalCloud is a simulated cloud that is nothing but a file of its calls. So it
// outlives the controller, takes none of its memory, and can be read by the benchmark.
type journalCloud struct{}

// A journalEntry is one call.
type journalEntry struct {
	verb string // "start", "fail", "destroy" or "list"
	at   time.Time

	token            instance.Token
	machine          machine.ID
	zone, joinSecret string
}

func readJournal(path string, visit func(journalEntry)) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if f := strings.Split(lines.Text(), " "); len(f) == 6 {
			nanos, _ := strconv.ParseInt(f[1], 10, 64)
			visit(journalEntry{verb: f[0], at: time.Unix(0, nanos), token: instance.Token(f[2]), machine: machine.ID(f[3]), zone: f[4], joinSecret: f[5]})
		}
	}
	return errors.Trace(lines.Err())
}

func (journalCloud) Describe() environs.Description {
	return environs.Description{Type: "journal", Settings: []environs.Setting{{Name: "file"}, {Name: "latency"}, {Name: "fail-one-in"}}}
}

func (journalCloud) Open(params environs.OpenParams) (environs.Environ, error) {
	b := &journalBroker{path: params.Settings["file"], owner: params.Owner, dice: rand.New(rand.NewPCG(1, 1))}
	b.latency, _ = time.ParseDuration(params.Settings["latency"]) // without one it takes no time
	b.failOneIn, _ = strconv.Atoi(params.Settings["fail-one-in"])
	var err error
	b.file, err = os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return b, errors.Trace(err)
}

type journalBroker struct {
	path      string
	file      *os.File
	owner     instance.Tags
	latency   time.Duration
	failOneIn int

	mu   sync.Mutex
	dice *rand.Rand
}

func (b *journalBroker) note(entries ...journalEntry) error {
	var lines []byte
	for _, e := range entries {
		lines = fmt.Appendln(lines, e.verb, time.Now().UnixNano(), e.token, e.machine, e.zone, e.joinSecret)
	}
	_, err := b.file.Write(lines)
	return errors.Trace(err)
}

func (*journalBroker) SetConfig(environs.Config) error         { return nil }
func (*journalBroker) Zones(context.Context) ([]string, error) { return []string{"a", "b", "c"}, nil }

func (b *journalBroker) StartInstance(_ context.Context, p launch.Params) (instance.Instance, error) {
	b.mu.Lock()
	fails := b.failOneIn > 0 && b.dice.IntN(b.failOneIn) == 0
	b.mu.Unlock()
	defer time.Sleep(b.latency)
	if fails {
		if err := b.note(journalEntry{verb: "fail"}); err != nil {
			return instance.Instance{}, err
		}
		return instance.Instance{}, &environs.Error{NothingCreated: true, Err: errors.New("bad luck")}
	}
	return instance.Instance{ID: instance.ID(p.Token), Tags: p.Tags, Zone: p.Zone, Addresses: addressOf(p.Machine)},
		b.note(journalEntry{verb: "start", token: p.Token, machine: p.Machine, zone: p.Zone, joinSecret: p.Agent.JoinSecret})
}

func addressOf(id machine.ID) []string {
	n, _ := strconv.Atoi(string(id)) // there are no containers
	return []string{fmt.Sprintf("10.%d.%d.%d", n>>16&255, n>>8&255, n&255)}
}

func (b *journalBroker) DestroyInstances(_ context.Context, ids []instance.ID) error {
	entries := make([]journalEntry, len(ids))
	for i, id := range ids {
		entries[i] = journalEntry{verb: "destroy", token: instance.Token(id)}
	}
	return b.note(entries...)
}

// Instances builds what a real cloud's client would: all the tags of every instance.
func (b *journalBroker) Instances(context.Context) ([]instance.Instance, error) {
	gone := map[instance.Token]bool{}
	var all []instance.Instance
	if err := b.note(journalEntry{verb: "list"}); err != nil {
		return nil, err
	}
	if err := readJournal(b.path, func(e journalEntry) {
		if e.verb == "destroy" {
			gone[e.token] = true
		}
	}); err != nil {
		return nil, err
	}
	err := readJournal(b.path, func(e journalEntry) {
		if e.verb == "start" && !gone[e.token] {
			tags := maps.Clone(b.owner)
			tags[instance.TagMachine], tags[instance.TagToken] = string(e.machine), string(e.token)
			all = append(all, instance.Instance{ID: instance.ID(e.token), Tags: tags, Zone: e.zone, Addresses: addressOf(e.machine)})
		}
	})
	return all, err
}

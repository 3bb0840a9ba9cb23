package simulation_test

import (
	"context"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

// weather is how bad things are. Faults and crashes are the chances for each call
// and each commit.
type weather struct {
	faults, crashes float64
	fullZone        string
	badCredential   bool

	// In badZone every start fails, with an error that says nothing.
	badZone string

	// Each of these holds for every call of its kind.
	destroysFail, listsEmpty, startsLost bool
}

var errFault = errors.New("injected fault")

// draw returns the next number from 0 to 1 of a named stream.
func (w *world) draw(stream string) float64 {
	var n uint64
	w.change(func() { w.draws[stream]++; n = w.draws[stream] })
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(stream))
	return rand.New(rand.NewPCG(w.seed^hash.Sum64(), n*0x9E3779B97F4A7C15)).Float64()
}

func (w *world) forecast() (now weather) {
	w.change(func() { now = w.weather })
	return now
}

// crashAround crashes the controller just before an effect or just after it, or
// reports that it did not.
func (w *world) crashAround(stream string, effect func()) bool {
	chance := w.forecast().crashes
	n := w.draw("crash " + stream)
	if n >= chance {
		return false
	}
	after := n < chance/2
	if after {
		effect()
	}
	w.notef("crash at %s, after its effect: %v", stream, after)
	w.Crash()
	return true
}

func (w *world) commitFault(changes []provision.Change, proceed func() error) error {
	w.noteAttempts(changes)
	w.noteRecords(changes)
	if w.crashAround("commit", func() { _ = proceed() }) {
		return errFault
	}
	chance := w.forecast().faults / 4
	switch n := w.draw("commit"); {
	case n < chance/2:
		return errFault
	case n < chance:
		_ = proceed()
		return errFault // the reply is lost
	}
	err := proceed()
	if err == nil {
		w.deliverLate(changes)
	}
	return err
}

// deliverLate repeats a machine's old Records once it has a new attempt, as a
// network may deliver a request that its sender gave up on.
func (w *world) deliverLate(changes []provision.Change) {
	for _, change := range changes {
		var late []provision.Change
		w.change(func() {
			switch id := change.Target(); change.(type) {
			case provision.Record:
				w.records[id] = append(w.records[id], change)
			case provision.Begin:
				late, w.records[id] = w.records[id], nil
			}
		})
		if len(late) > 0 {
			_, _ = w.Model().Provisioner(change.Target().Owner()).Commit(context.Background(), late)
		}
	}
}

func (w *world) cloudFault(ctx context.Context, call simcloud.Call, takeEffect func()) error {
	if call.Caller == cluster.CopyCaller {
		if call.Verb != simcloud.List {
			w.breachf(noWorkLost, "a restored copy that was not resumed has called %s %v", call.Verb, call.IDs)
		}
		takeEffect()
		return nil
	}
	if call.Verb == simcloud.Boot && w.pausedBefore() {
		w.breachf(noWorkLost, "%v is booted while the model is paused", call.IDs)
	}
	if call.Verb == simcloud.Destroy {
		w.judgeDestroy(ctx, call.IDs)
	}

	tookEffect := false
	err := w.inject(ctx, call, func() {
		takeEffect()
		tookEffect = true
		if call.Verb == simcloud.Start {
			w.judgeSpend(call)
		}
	})
	if err == nil && !tookEffect {
		lied := w.Cloud.Instances()
		if call.Verb != simcloud.List {
			lied = slices.DeleteFunc(lied, func(in simcloud.Instance) bool { return !slices.Contains(call.IDs, in.ID) })
		}
		w.excuse(lied...)
	}
	return err
}

// inject makes a call, with whatever the weather does to it.
func (w *world) inject(ctx context.Context, call simcloud.Call, proceed func()) error {
	stream, now := string(call.Verb)+" "+string(call.Params.Machine), w.forecast()
	inBadZone := call.Verb == simcloud.Start && now.badZone != "" && call.Params.Zone == now.badZone
	if call.Verb == simcloud.Start {
		w.judgeZone(call, inBadZone && !now.badCredential && now.fullZone != now.badZone)
	}
	switch {
	case w.crashAround(stream, proceed):
		return errFault
	case now.badCredential:
		return simcloud.Refusal(environs.Credential, errFault)
	case call.Verb == simcloud.Start && now.fullZone != "" && call.Params.Zone == now.fullZone:
		return simcloud.Refusal(environs.Capacity, errFault)
	case inBadZone, call.Verb == simcloud.Destroy && now.destroysFail:
		return errFault
	case call.Verb == simcloud.List && now.listsEmpty:
		return nil
	case call.Verb == simcloud.Start && now.startsLost:
		proceed()
		return errFault
	}
	n := w.draw(stream)
	if n >= now.faults {
		proceed()
		return nil
	}
	fault := faults[int(n/now.faults*float64(len(faults)))]
	w.notef("%s %v: %s", stream, call.IDs, fault.name)
	return fault.inject(ctx, call, proceed)
}

var faults = []struct {
	name   string
	inject simcloud.Fault
}{
	{name: "refused", inject: func(context.Context, simcloud.Call, func()) error {
		return simcloud.Refusal(environs.Unclassified, errFault)
	}},
	{name: "refused for good", inject: func(context.Context, simcloud.Call, func()) error {
		return simcloud.Refusal(environs.Permanent, errFault)
	}},
	{name: "throttled", inject: func(context.Context, simcloud.Call, func()) error {
		return simcloud.Refusal(environs.Throttled, errFault)
	}},
	{name: "fails", inject: func(context.Context, simcloud.Call, func()) error { return errFault }},
	{name: "the reply is lost", inject: func(_ context.Context, _ simcloud.Call, proceed func()) error { proceed(); return errFault }},
	{name: "the reply is lost too", inject: func(_ context.Context, _ simcloud.Call, proceed func()) error {
		proceed()
		return &environs.Error{Kind: environs.Capacity, Err: errFault}
	}},
	{name: "panics after its effect", inject: func(_ context.Context, _ simcloud.Call, proceed func()) error { proceed(); panic(errFault) }},
	{name: "hangs", inject: func(ctx context.Context, _ simcloud.Call, _ func()) error { <-ctx.Done(); return ctx.Err() }},
	{name: "takes effect after it was given up", inject: func(ctx context.Context, call simcloud.Call, proceed func()) error {
		<-ctx.Done()
		if call.Verb == simcloud.Start {
			time.Sleep(lateness)
			proceed()
		}
		return errFault
	}},
	{name: "is empty, or accepted and not done", inject: func(_ context.Context, call simcloud.Call, proceed func()) error {
		if call.Verb == simcloud.Start {
			proceed()
		}
		return nil
	}},
}

// lateness is how long a start that was given up may still take effect.
const lateness = 10 * time.Second

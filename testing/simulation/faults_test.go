package simulation_test

import (
	"context"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

var errFault = errors.New("injected fault")

// faultSettings says which faults are in force.
type faultSettings struct {
	// faultChance is the chance that a call to the cloud meets one of randomFaults. A commit
	// fails a quarter as often.
	faultChance float64

	// crashChance is the chance that the controller crashes at a call or a commit.
	crashChance float64

	// In fullZone, every start is refused for want of capacity.
	fullZone string

	// In badZone, every start fails with an error that says nothing.
	badZone string

	// Each of the remaining faults strikes every call that it applies to.
	badCredential       bool
	destroysFail        bool
	listsAreEmpty       bool
	startRepliesAreLost bool
}

var noFaults = faultSettings{}

func (w *world) currentFaults() faultSettings {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.faults
}

func (w *world) setFaults(faults faultSettings) {
	w.withLock(func() {
		if w.faults != noFaults {
			w.faultsEnded = time.Now()
		}
		w.faults = faults
	})
	w.notef("faults: %+v", faults)
}

// draw returns the next number of a named stream, from 0 up to 1. The number depends only on the
// seed, the name, and how many the stream has given, so the order of goroutines does not shift it.
func (w *world) draw(stream string) float64 {
	w.mu.Lock()
	w.draws[stream]++
	position := w.draws[stream]
	w.mu.Unlock()

	hash := fnv.New64a()
	_, _ = hash.Write([]byte(stream)) // A hash never fails to write.

	// The multiplier spreads consecutive positions over all 64 bits.
	const goldenRatio = 0x9E3779B97F4A7C15
	return rand.New(rand.NewPCG(w.seed^hash.Sum64(), position*goldenRatio)).Float64()
}

// maybeCrash may crash the controller, just before an effect or just after it. If it returns
// false, it has neither crashed the controller nor called effect.
func (w *world) maybeCrash(stream string, effect func()) (crashed bool) {
	chance := w.currentFaults().crashChance
	drawn := w.draw("crash " + stream)
	if drawn >= chance {
		return false
	}

	afterEffect := drawn < chance/2
	if afterEffect {
		effect()
	}
	w.notef("crash at %s, after its effect: %v", stream, afterEffect)
	w.Crash()
	return true
}

// onCommit stands around each write of a worker, and injects the faults of commits.
func (w *world) onCommit(changes []provision.Change, commit func() error) error {
	w.noteProposed(changes)

	commitAndLoseReply := func() { _ = commit() }
	if crashed := w.maybeCrash("commit", commitAndLoseReply); crashed {
		return errFault
	}

	chance := w.currentFaults().faultChance / 4
	drawn := w.draw("commit")
	if drawn < chance/2 {
		return errFault
	}
	if drawn < chance {
		commitAndLoseReply()
		return errFault
	}

	if err := commit(); err != nil {
		return err
	}
	w.repeatOldRecords(changes)
	return nil
}

// repeatOldRecords commits a machine's old Records again once the machine has a new attempt, as a
// network may deliver a request that its sender gave up on.
func (w *world) repeatOldRecords(committed []provision.Change) {
	for _, change := range committed {
		id := change.Target()
		var old []provision.Change
		w.withLock(func() {
			switch change.(type) {
			case provision.Record:
				w.recordsToRepeat[id] = append(w.recordsToRepeat[id], change)
			case provision.Begin:
				old = w.recordsToRepeat[id]
				delete(w.recordsToRepeat, id)
			}
		})
		if len(old) > 0 {
			// Nobody waits for the answer. checkRecords notices if an old Record took effect.
			_, _ = w.Model().Provisioner(id.Owner()).Commit(context.Background(), old)
		}
	}
}

// onCloudCall stands around each call to the cloud. It checks the call against the guarantees,
// and injects the faults of calls.
func (w *world) onCloudCall(ctx context.Context, call simcloud.Call, takeEffect func()) error {
	if call.Caller == cluster.CopyCaller {
		if call.Verb != simcloud.List {
			w.breachf(noWorkLost, "a restored copy that was not resumed has called %s %v", call.Verb, call.IDs)
		}
		takeEffect()
		return nil
	}
	if call.Verb == simcloud.Boot && w.wasPausedBeforeNow() {
		w.breachf(noWorkLost, "%v is booted while the model is paused", call.IDs)
	}
	if call.Verb == simcloud.Destroy {
		w.checkDestroy(ctx, call.IDs)
	}

	tookEffect := false
	err := w.callWithFaults(ctx, call, func() {
		takeEffect()
		tookEffect = true
		if call.Verb == simcloud.Start {
			w.checkSpend(call)
		}
	})
	if err == nil && !tookEffect {
		w.noteLie(call)
	}
	return err
}

// callWithFaults makes a call, with whatever the faults in force do to it.
func (w *world) callWithFaults(ctx context.Context, call simcloud.Call, proceed func()) error {
	stream := string(call.Verb) + " " + string(call.Params.Machine)
	faults := w.currentFaults()
	isStart := call.Verb == simcloud.Start
	inFullZone := isStart && faults.fullZone != "" && call.Params.Zone == faults.fullZone
	inBadZone := isStart && faults.badZone != "" && call.Params.Zone == faults.badZone

	if isStart {
		failsForBadZone := inBadZone && !inFullZone && !faults.badCredential
		w.checkZoneChoice(call, failsForBadZone)
	}
	if crashed := w.maybeCrash(stream, proceed); crashed {
		return errFault
	}

	switch {
	case faults.badCredential:
		return simcloud.Refusal(environs.Credential, errFault)
	case inFullZone:
		return simcloud.Refusal(environs.Capacity, errFault)
	case inBadZone:
		return errFault
	case call.Verb == simcloud.Destroy && faults.destroysFail:
		return errFault
	case call.Verb == simcloud.List && faults.listsAreEmpty:
		return nil
	case isStart && faults.startRepliesAreLost:
		proceed()
		return errFault
	}

	drawn := w.draw(stream)
	if drawn >= faults.faultChance {
		proceed()
		return nil
	}

	// The same number says which fault strikes, since it is spread evenly below faultChance.
	fault := randomFaults[int(drawn/faults.faultChance*float64(len(randomFaults)))]
	w.notef("%s %v: %s", stream, call.IDs, fault.name)
	return fault.inject(ctx, call, proceed)
}

// randomFaults are the faults that may strike any one call to the cloud.
var randomFaults = []struct {
	name   string
	inject simcloud.Fault
}{
	{name: "refused", inject: failWith(simcloud.Refusal(environs.Unclassified, errFault))},
	{name: "refused for good", inject: failWith(simcloud.Refusal(environs.Permanent, errFault))},
	{name: "throttled", inject: failWith(simcloud.Refusal(environs.Throttled, errFault))},
	{name: "fails", inject: failWith(errFault)},
	{name: "the reply is lost", inject: failAfterEffect(errFault)},
	{
		name:   "takes effect, and reports no capacity",
		inject: failAfterEffect(&environs.Error{Kind: environs.Capacity, Err: errFault}),
	},
	{name: "panics after its effect", inject: panicAfterEffect},
	{name: "hangs", inject: hang},
	{name: "takes effect after it was given up", inject: startAfterCancel},
	{name: "is empty, or accepted and not done", inject: pretendToSucceed},
}

func failWith(err error) simcloud.Fault {
	return func(context.Context, simcloud.Call, func()) error { return err }
}

func failAfterEffect(err error) simcloud.Fault {
	return func(_ context.Context, _ simcloud.Call, proceed func()) error {
		proceed()
		return err
	}
}

func panicAfterEffect(_ context.Context, _ simcloud.Call, proceed func()) error {
	proceed()
	panic(errFault)
}

func hang(ctx context.Context, _ simcloud.Call, _ func()) error {
	<-ctx.Done()
	return ctx.Err()
}

// lateStartDelay is how long after its cancel a start may still take effect.
const lateStartDelay = 10 * time.Second

// startAfterCancel hangs until the call is canceled. A start then still makes its instance.
func startAfterCancel(ctx context.Context, call simcloud.Call, proceed func()) error {
	<-ctx.Done()
	if call.Verb == simcloud.Start {
		time.Sleep(lateStartDelay)
		proceed()
	}
	return errFault
}

// pretendToSucceed reports success without an effect, so that a list is empty and a destroy is
// not done. A start is let be, since its reply must name an instance.
func pretendToSucceed(_ context.Context, call simcloud.Call, proceed func()) error {
	if call.Verb == simcloud.Start {
		proceed()
	}
	return nil
}

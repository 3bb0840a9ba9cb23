package simulation_test

import (
	"math"
	"strconv"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/testing/simcloud"
)

const boundedSpend = "Bounded spend"

// The largest count and max-surge that the pool is ever given.
const mostCount, mostSurge = 3, 2

func (w *world) setMaxInstances(value string) {
	limit, err := strconv.Atoi(value)
	if err != nil {
		limit = math.MaxInt
	}
	// An attempt may have been committed under any limit since it was first proposed.
	w.change(func() {
		for token := range w.limits {
			w.limits[token] = max(w.limits[token], limit)
		}
		w.limit = max(w.limit, limit)
	})
	w.Must(w.Model().Configure(w.t.Context(), config.Values{"max-instances": value}, nil))
	w.change(func() { w.limit = limit })
	w.notef("max-instances=%s", value)
}

// noteAttempts notes the limit under which each attempt is proposed.
func (w *world) noteAttempts(changes []provision.Change) {
	w.change(func() {
		for _, change := range changes {
			if begin, ok := change.(provision.Begin); ok {
				w.limits[begin.Attempt.Token] = max(w.limits[begin.Attempt.Token], w.limit)
			}
		}
	})
}

// excuse stops counting the instances about which the cloud has lied, by leaving them out of a
// list or by accepting their destroy. Croft cannot know that it pays for them.
func (w *world) excuse(instances ...simcloud.Instance) {
	w.change(func() {
		for _, in := range instances {
			w.excused[in.Serial] = true
		}
	})
}

// judgeSpend counts the cloud's instances, just after a start has made one.
func (w *world) judgeSpend(call simcloud.Call) {
	if call.Params.Machine.Host() != "" {
		return
	}
	instances := w.Cloud.Instances()
	var ofModel, ofPool, answered, limit int
	w.change(func() {
		limit = w.limits[call.Params.Token]
		for _, in := range instances {
			if in.Params.Token == "" || in.Host != "" || w.excused[in.Serial] || w.forgotten[in.Serial] {
				continue
			}
			ofModel++
			if in.Params.Pool == "" || w.mayBeKept[in.Params.Machine] || w.everKeeping {
				continue
			}
			ofPool++
			if w.answered[in.Params.Token] {
				answered++
			}
		}
	})
	switch known := 2*mostCount + mostSurge; {
	case ofModel > limit:
		w.breachf(boundedSpend, "the model has %d instances, and max-instances is %d", ofModel, limit)
	case answered > known:
		w.breachf(boundedSpend, "the pool has %d instances that Croft knows of, and its bound is %d", answered, known)
	case ofPool > known+10*(mostCount+mostSurge):
		w.breachf(boundedSpend, "the pool has %d instances", ofPool)
	}
}

// noteRecords notes the instances that Croft has recorded.
func (w *world) noteRecords(changes []provision.Change) {
	w.change(func() {
		for _, change := range changes {
			if record, ok := change.(provision.Record); ok && !record.Listed {
				w.answered[record.Token] = true
			}
		}
	})
}

// judgeZone checks that a machine which could go elsewhere does not keep trying a zone that fails.
func (w *world) judgeZone(call simcloud.Call, failed bool) {
	const tooMany = 4
	id := call.Params.Machine
	var inARow int
	w.change(func() {
		if !failed || w.placed[id] || w.limit != math.MaxInt {
			delete(w.zoneFailures, id)
			return
		}
		w.zoneFailures[id] = append(w.zoneFailures[id], call.Params.Zone)
		for _, zone := range w.zoneFailures[id] {
			inARow++
			if zone != call.Params.Zone {
				inARow = 0
			}
		}
	})
	if inARow >= tooMany {
		w.breachf(everyWaitEnds, "machine %s has tried zone %s %d times in a row, though it fails", id, call.Params.Zone, inARow)
	}
}

// calmFor is how long after any fault Croft may still act on what it knew before.
const calmFor = 30 * time.Second

// couldKnow reports whether Croft could have learned that an instance has taken over the id of
// an earlier one. A broker destroys by id, so nothing protects one that came after the last list.
func (w *world) couldKnow(in simcloud.Instance) (could bool) {
	if in.ID == simcloud.FirstID(in.Serial) {
		return true
	}
	w.change(func() { could = w.weather == weather{} && time.Since(w.stormEnded) >= calmFor })
	return could && in.Created.Before(time.Now())
}

package server

import (
	"testing"
	"time"
)

func TestRefusalsOfOneTokenAreBoundedAndCounted(t *testing.T) {
	log, now := newRefusalLog(Config{}), time.Unix(1, 0)
	logged := 0
	for range 100 {
		if _, allowed := log.spend("noisy", now); allowed {
			logged++
		}
	}
	if logged != refusalBurst {
		t.Errorf("%d of 100 were logged at once", logged)
	}
	if _, allowed := log.spend("other", now); !allowed {
		t.Error("one token has used up the budget of another")
	}
	if skipped, allowed := log.spend("noisy", now.Add(refusalInterval)); !allowed || skipped != 100-refusalBurst {
		t.Errorf("after an interval: logged is %v, with %d skipped", allowed, skipped)
	}
}

package provisioner

import (
	"testing"
	"time"
)

// The time that is reported is what ages retired tokens. If a process that restarts often
// reported none, they would never be pruned.
func TestShortRunsReportAtLeastHalfOfTheirSweeps(t *testing.T) {
	const interval = time.Minute
	for _, run := range []time.Duration{time.Minute, 7 * time.Minute, 59 * time.Minute, 24 * time.Hour} {
		var schedule sweeps
		var reported time.Duration
		reports := 0
		began := time.Unix(1, 0)
		for elapsed := time.Duration(0); elapsed <= run; elapsed += interval {
			if covered := schedule.cover(began.Add(elapsed), interval); covered > 0 {
				reported += covered
				reports++
			}
		}
		if reported < run/2 || reported > run {
			t.Errorf("a run of %v reported %v", run, reported)
		}
		if most := 7 + int(run/coveredStep); reports > most {
			t.Errorf("a run of %v wrote %d times, and may write %d times", run, reports, most)
		}
	}
}

package scripts

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestAJobThatIsBusyForAMomentIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := Dir(t.TempDir())
		if err := dir.Make(); err != nil {
			t.Fatal(err)
		}
		seen := dir.watchBusy()
		time.Sleep(time.Second)
		if seen() {
			t.Fatal("it was seen busy before it was")
		}

		if err := os.WriteFile(dir.busyFile(), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * busyLookInterval)
		if err := os.Remove(dir.busyFile()); err != nil {
			t.Fatal(err)
		}
		if !seen() {
			t.Fatal("it was not seen busy")
		}
	})
}

package constraints_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croftworks/croft/core/constraints"
)

func TestParseReadsEverySpelling(t *testing.T) {
	for typed, want := range map[string]string{
		"":                                    "",
		"mem=4GiB  cores=2":                   "cores=2 mem=4G",
		"cores=2,mem=1.5g,zones=a,b,a":        "cores=2 mem=1536M zones=a,b",
		"Root_Disk=1024GB, arch=x86_64":       "arch=amd64 root-disk=1T",
		"instance-type=m7i.large, m6i.large ": "instance-type=m7i.large,m6i.large",
	} {
		if got, err := constraints.Parse(typed); err != nil || got.String() != want {
			t.Errorf("%q gave %q, %v", typed, got, err)
		}
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for typed, want := range map[string]string{
		"core=2": `did you mean "cores"`, "memory=2G": `did you mean "mem"`, "cores": "not KEY=VALUE", "cores=0": "from 1 to",
		"cores=1 cores=2": "twice", "mem=4": "needs a unit", "mem=-1G": "not a size", "mem=0G": "between", "mem=99999999T": "between",
		"arch=z80": "unknown architecture", "zones=": "not a valid zone", "zones=$(x)": "not a valid zone",
	} {
		if _, err := constraints.Parse(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", typed, err)
		}
	}
}

func FuzzConstraints(f *testing.F) {
	f.Add("arch=arm64 cores=2,mem=1.5g root-disk=1T instance-type=a,b zones=c, d")
	f.Fuzz(func(t *testing.T, typed string) {
		value, err := constraints.Parse(typed)
		if err != nil {
			return
		}
		again, err := constraints.Parse(value.String())
		if diff := cmp.Diff(value, again); diff != "" || err != nil {
			t.Errorf("%q does not read back: %v\n%s", value, err, diff)
		}
	})
}

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"512M", "4GiB", "1.5g", "0.0001m", "1024T"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		size, err := constraints.ParseSize(typed)
		if err != nil {
			return
		}
		if again, err := constraints.ParseSize(size.String()); again != size || err != nil || size.Bytes() <= 0 {
			t.Errorf("%q is %d MiB, and reads back as %d: %v", typed, size, again, err)
		}
	})
}

package constraints_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
)

func TestParseReadsEverySpelling(t *testing.T) {
	tests := []struct {
		typed string
		want  constraints.Value
	}{
		{typed: ""},
		{typed: " , ,\t"},
		{typed: "cores=1", want: constraints.Value{Cores: 1}},
		{typed: "cores=4096", want: constraints.Value{Cores: 4096}},
		{typed: "mem=4GiB \n cores=2", want: constraints.Value{Cores: 2, Mem: 4096}},
		{typed: ",cores=2,,mem=1.5g,", want: constraints.Value{Cores: 2, Mem: 1536}},
		{typed: "Root_Disk=1G", want: constraints.Value{RootDisk: 1024}},
		{typed: "arch=x86_64", want: constraints.Value{Arch: "amd64"}},
		{typed: "arch=AArch64", want: constraints.Value{Arch: "arm64"}},
		{typed: "arch=RISCV64", want: constraints.Value{Arch: "riscv64"}},
		{typed: "zones=b,a,b", want: constraints.Value{Zones: []string{"b", "a"}}},
		{typed: "zones=a , b,,c", want: constraints.Value{Zones: []string{"a", "b", "c"}}},
		{typed: "zones=a, b,cores=2", want: constraints.Value{Cores: 2, Zones: []string{"a", "b"}}},
		{typed: "cores=2 instance-type=m7i, m6i", want: constraints.Value{Cores: 2, InstanceTypes: []string{"m7i", "m6i"}}},
	}
	for _, test := range tests {
		t.Run(test.typed, func(t *testing.T) {
			got, err := constraints.Parse(test.typed)
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		})
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	errorsByTyped := map[string]string{
		"cores":           `constraint "cores" is not KEY=VALUE, as in cores=2`,
		",a":              `constraint "a" is not KEY=VALUE`,
		"zones=a b":       `constraint "b" is not KEY=VALUE`,
		"zones=a,b c":     `constraint "c" is not KEY=VALUE`,
		"core=2":          `unknown constraint "core"; did you mean "cores"?`,
		"memory=2G":       `unknown constraint "memory"; did you mean "mem"?`,
		"RAM=2G":          `unknown constraint "ram"; did you mean "mem"?`,
		"cpu=2":           `did you mean "cores"?`,
		"cpus=2":          `did you mean "cores"?`,
		"virtualised=yes": "choose from arch, cores, mem, root-disk, pids, instance-type, zones",
		"cores=1 CORES=1": `constraint "cores" is given twice`,
		"cores=0":         `bad constraint "cores": "0" is not a whole number from 1 to 4096`,
		"cores=4097":      "from 1 to 4096",
		"cores=1.5":       "from 1 to 4096",
		"mem=4":           `bad constraint "mem": size "4" needs a unit`,
		"root-disk=big":   `bad constraint "root-disk": "big" is not a size`,
		"arch=AMD65":      `unknown architecture "AMD65"; did you mean "amd64"?`,
		"arch=itanium":    "choose from amd64, arm64, arm, 386, ppc64le, riscv64, s390x",
		"zones=":          `"" is not a valid zone`,
		"instance-type=$": `"$" is not a valid instance type`,
	}
	for typed, want := range errorsByTyped {
		t.Run(typed, func(t *testing.T) {
			got, err := constraints.Parse(typed)
			assert.ErrorContains(t, err, want)
			assert.Zero(t, got)
		})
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
		require.NoError(t, err)
		assert.Equal(t, value, again)
	})
}

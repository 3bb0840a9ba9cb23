package machine_test

import (
	"slices"
	"testing"

	"github.com/croftworks/croft/core/machine"
)

func TestIDsSortAsPeopleCount(t *testing.T) {
	want := []machine.ID{"0", "0/oci/2", "0/oci/10", "0/process/1", "2", "10", "10/oci/0"}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, machine.Compare)
	if !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestPlacementsThatMakeNoSenseAreRefused(t *testing.T) {
	for _, typed := range []string{"3", "zone=", "zone=a b", "oci:", "oci:x", "oci:03", "oci:0/oci/1", "OCI", "a/0/b", "region=a"} {
		if p, err := machine.ParsePlacement(typed); err == nil {
			t.Errorf("%q gave %+v", typed, p)
		}
	}
}

func FuzzPlacement(f *testing.F) {
	for _, seed := range []string{"", "zone=a", "oci", "process:12"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		p, err := machine.ParsePlacement(typed)
		if err != nil {
			return
		}
		if p.String() != typed {
			t.Errorf("%q reads back as %q", typed, p)
		}
		if p.Host == "" {
			return
		}
		id, err := machine.ParseID(string(p.Host.Container(p.Type, 7)))
		if err != nil || id.Host() != p.Host || id.Owner().ContainerType() != p.Type {
			t.Errorf("its container is %q: %v", id, err)
		}
	})
}

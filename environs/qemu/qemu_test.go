package qemu

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/internal/privatenet"
	"github.com/croftworks/croft/testing/testfiles"
)

func TestAMachineThatCouldNeverBootIsRefusedBeforeItIsRecorded(t *testing.T) {
	opened, err := Provider{}.Open(environs.OpenParams{Dir: t.TempDir(), Config: environs.Config{Settings: model.Settings{"accel": "tcg"}}})
	require.NoError(t, err)
	check := opened.(environs.Checker).Check

	assert.NoError(t, check(machine.Spec{}))
	assert.NoError(t, check(machine.Spec{Base: "/on/another/host", Settings: machine.Overrides{"kernel": "/k", "initrd": "/i"}}))
	for want, spec := range map[string]machine.Spec{
		"is not a disk image":      {Base: "debian:12"},
		"too little for a virtual": {Constraints: constraints.Value{Mem: 128 * constraints.MiB}},
		"accel is auto, kvm":       {Settings: machine.Overrides{"accel": "hvf"}},
		"not an absolute path":     {Settings: machine.Overrides{"kernel": "vmlinuz"}},
		"has the setting kernel":   {Settings: machine.Overrides{"initrd": "/i"}},
		"allow has":                {Settings: machine.Overrides{"allow": "localhost"}},
	} {
		assert.ErrorContains(t, check(spec), want)
	}
}

func TestTheDiskOfAnotherMachineIsNoBase(t *testing.T) {
	instances := t.TempDir()
	disk := filepath.Join(instances, "oci", "croft-a", "disk.img")
	testfiles.Write(t, disk, "")
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(disk, link))
	opened, err := Provider{}.Open(environs.OpenParams{Dir: filepath.Join(instances, "qemu")})
	require.NoError(t, err)

	_, err = opened.StartInstance(t.Context(), launch.Params{Base: link})
	assert.ErrorContains(t, err, "among the files of Croft's own machines")
	assert.NoError(t, checkBaseIsNoMachines(disk, t.TempDir()))
}

func TestKVMCountsOnlyOnAProcessorThatVirtualises(t *testing.T) {
	assert.True(t, canVirtualise("flags\t: fpu vmx sse2\n"))
	assert.True(t, canVirtualise("flags\t: fpu svm\n"))
	assert.False(t, canVirtualise("flags\t: fpu svm_lock hypervisor\n"))
}

func TestConstraintsAndSettingsBecomeQEMUsArguments(t *testing.T) {
	inst := local.Instance{Dir: filepath.Join(t.TempDir(), "a,b=c")}
	commandLine := func(chosen settings, b board) string { return strings.Join(arguments(inst, chosen, b), " ") }

	plain := commandLine(settings{accel: kvm}, boards["amd64"])
	assert.Contains(t, plain, " -smp 1 -m 1024M ")
	assert.Contains(t, plain, " -accel kvm -cpu host ")
	assert.Contains(t, plain, `"filename":"`+inst.Dir+`/disk.qcow2"`)
	assert.NotContains(t, plain, "-bios")
	assert.Contains(t, commandLine(settings{accel: tcg}, boards["arm64"]), " -bios /usr/share/")

	inst.Constraints = constraints.Value{Cores: 4, Mem: 3072 * constraints.MiB}
	direct := settings{accel: tcg, kernel: "/k", kernelArguments: "quiet"}
	assert.Contains(t, commandLine(direct, boards["amd64"]), " -smp 4 -m 3072M ")
	assert.Contains(t, commandLine(direct, boards["amd64"]), " -kernel /k -append root=/dev/vda rw console=ttyS0 quiet")
	testfiles.Write(t, baseFile(inst), strings.Repeat("\x00", 510)+"\x55\xaa")
	assert.Contains(t, commandLine(direct, boards["amd64"]), "root=/dev/vda1 ")
}

func TestAGuestReachesItsHostsLoopbackOnlyWhereThatIsOpen(t *testing.T) {
	open := func(address string) privatenet.Endpoint {
		return privatenet.Endpoint{Address: netip.MustParseAddrPort(address), Protocol: privatenet.TCP}
	}
	contents := seed{
		agent: launch.Agent{Controller: launch.Controller{Addresses: []string{"127.0.0.1:17170", "example.com:17170"}}},
		dns:   "nameserver 127.0.0.53\nnameserver 192.0.2.53\nsearch .\n",
		network: privatenet.Config{
			Subnet: netip.MustParsePrefix("10.80.0.0/16"),
			Open:   []privatenet.Endpoint{open("127.0.0.53:53"), open("127.0.0.1:17170"), open("127.0.0.1:17170"), open("192.0.2.1:80")},
		},
	}
	dir := filepath.Join(t.TempDir(), "seed")
	require.NoError(t, contents.write(dir, "/opt/croft"))

	assert.Contains(t, testfiles.Read(t, filepath.Join(dir, "user-data")), "10.80.0.1:17170 127.0.0.1:17170 example.com:17170")
	assert.Contains(t, testfiles.Read(t, filepath.Join(dir, "vendor-data")), `"02:00:00:00:00:02","to 127.0.0.1 ipproto 6 dport 17170"]`)
	assert.JSONEq(t, `{"version": 2, "ethernets": {"primary": {
		"match": {"macaddress": "02:00:00:00:00:02"},
		"mtu": 16384,
		"addresses": ["10.80.0.2/30"],
		"routes": [{"to": "0.0.0.0/0", "via": "10.80.0.1"}],
		"nameservers": {"addresses": ["10.80.0.1", "192.0.2.53"]}
	}}}`, testfiles.Read(t, filepath.Join(dir, "network-config")))
}

package preflight

import (
	"context"
	"slices"
	"testing"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/server/internal/servertest"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/contract"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/controller/binaries"
)

// accountsProvider is a simulated cloud with several accounts, chosen by the setting "flavour".
type accountsProvider struct {
	accounts    map[string]*simcloud.Cloud
	description environs.Description
}

func (p *accountsProvider) Describe() environs.Description { return p.description }

func (p *accountsProvider) Open(params environs.OpenParams) (environs.Environ, error) {
	return simcloud.Provider{Cloud: p.accounts[params.Settings["flavour"]]}.Open(params)
}

// A fixture has a checker, and the cloud "local", which leads to the account main.
type fixture struct {
	*servertest.Database
	t        *testing.T
	checker  *Checker
	provider *accountsProvider
	main     *simcloud.Cloud
}

func newFixture(t *testing.T) *fixture {
	store, err := binaries.Open(t.TempDir(), "/bin/sh", "1.0.0", loggo.NewContext(loggo.WARNING).GetLogger(""))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })

	f := &fixture{
		Database: servertest.NewDatabase(t, simcloud.Type),
		t:        t,
		main:     simcloud.New(simcloud.Config{Zones: []string{"north", "south"}}),
	}
	f.provider = &accountsProvider{
		accounts:    map[string]*simcloud.Cloud{"": f.main},
		description: simcloud.Provider{}.Describe(),
	}
	f.checker = &Checker{
		State:          f.State,
		Providers:      environs.Providers{f.provider},
		Binaries:       store,
		AgentAddresses: func() []string { return []string{"127.0.0.1:1"} },
	}
	return f
}

func (f *fixture) localCloud() inventory.Cloud {
	cloud, err := f.State.Cloud(f.t.Context(), model.LocalCloud)
	require.NoError(f.t, err)
	return cloud
}

// startMachine records a machine with an instance in the account main.
func (f *fixture) startMachine() {
	params := f.BeginStart(f.AddMachine(machine.Placement{}))
	started := instance.Instance{ID: f.main.Plant(params.Tags)}
	f.Commit(provision.Record{Machine: params.Machine, Token: params.Token, Instance: started})
}

// addAccount adds an account that has some instances. All accounts number theirs in the same way.
func (f *fixture) addAccount(name string, instances int) *simcloud.Cloud {
	account := simcloud.New(simcloud.Config{})
	for range instances {
		account.Plant(nil)
	}
	f.provider.accounts[name] = account
	return account
}

func specWith(t *testing.T, text string) machine.Spec {
	parsed, err := constraints.Parse(text)
	require.NoError(t, err)
	return machine.Spec{Constraints: parsed}
}

func TestMachinesThatCouldNeverStartAreRefused(t *testing.T) {
	f := newFixture(t)
	m, err := f.Model.Info(t.Context())
	require.NoError(t, err)
	onHost := machine.Placement{Type: simcloud.Type, Host: "0"}
	onNewHost := machine.Placement{Type: simcloud.Type}

	for _, test := range []struct {
		spec      machine.Spec
		placement machine.Placement
		want      string
	}{
		{},
		{placement: machine.Placement{Zone: "north"}},
		{placement: machine.Placement{Zone: "west"}, want: `cloud "local" has no zone "west"`},
		{spec: specWith(t, "zones=south,west"), want: `has no zone "west"`},
		{spec: specWith(t, "arch=s390x"), want: "no agent for"},
		{spec: machine.Spec{Settings: machine.Overrides{"region": "far"}}, want: "that can be overridden"},
		{placement: machine.Placement{Type: "lxd"}, want: `unknown container type "lxd"`},
		{placement: onHost, spec: specWith(t, "zones=north"), want: "containers of type sim have no zones"},
		{placement: onNewHost, spec: specWith(t, "zones=north")},
		{placement: onNewHost, spec: specWith(t, "zones=west"), want: `has no zone "west"`},
	} {
		assertRefusal(t, test.want, f.checker.CheckNewMachines(t.Context(), m, test.spec, test.placement))
	}
}

func TestAFleetsErrorNamesItsPoolEvenForANewModel(t *testing.T) {
	f := newFixture(t)
	var pool fleet.Pool
	pool.Name = "web"
	check := func() error {
		return f.checker.CheckFleet(t.Context(), fleet.Fleet{Model: "new", Pools: []fleet.Pool{pool}})
	}
	assertRefusal(t, "", check())

	pool.Containers = []inventory.Containers{{Type: "lxd"}}
	assertRefusal(t, `pool "web": unknown container type "lxd"`, check())
	pool.Spec = specWith(t, "zones=west")
	assertRefusal(t, `pool "web": cloud "local" has no zone "west"`, check())
}

func TestModelConfigNamesOnlyAKnownTypeOfContainer(t *testing.T) {
	checker := newFixture(t).checker
	for value, want := range map[string]string{"sim": "", "lxd": "bad value for default-container-type"} {
		_, err := checker.ParseModelConfig(map[string]string{"default-container-type": value})
		assertRefusal(t, want, err)
	}
}

func TestAChangeMustNotHideACloudsInstances(t *testing.T) {
	f := newFixture(t)
	f.addAccount("empty", 0)
	f.addAccount("half", 1)
	f.addAccount("same", 2)
	f.addAccount("broken", 2).SetFault(simcloud.Refuse(simcloud.List, func(simcloud.Call) error {
		return errors.New("access denied")
	}))
	changeTo := func(account string, force bool) error {
		changed := f.localCloud()
		changed.Settings = model.Settings{"flavour": account}
		return f.checker.CheckCloudChange(t.Context(), f.localCloud(), changed, force)
	}
	require.NoError(t, changeTo("empty", false), "there is nothing to lose yet")

	f.startMachine()
	f.startMachine()
	second := f.main.Instances()[1].ID
	require.NoError(t, changeTo("same", false))
	for account, want := range map[string]string{
		"empty":  `the cloud shows none of the 2 instances of model "default"`,
		"half":   "the cloud no longer shows instance " + string(second),
		"broken": `the cloud cannot list the instances of model "default": access denied`,
	} {
		err := changeTo(account, false)
		assert.ErrorIs(t, err, state.ErrConflict)
		assert.ErrorContains(t, err, `cannot change cloud "local": with it, `+want)
		assert.NoError(t, changeTo(account, true))
	}

	f.main.Vanish(second)
	assert.NoError(t, changeTo("half", false), "that instance is missing without the change too")
}

func TestACloudThatListsItsOwnRecordsCannotVouchForACredential(t *testing.T) {
	f := newFixture(t)
	f.startMachine()
	other := model.Secrets{"KEY": "another"}
	require.NoError(t, f.checker.checkSameInstances(t.Context(), f.localCloud(), other))

	f.provider.description.Blind = true
	assert.ErrorContains(t, f.checker.checkSameInstances(t.Context(), f.localCloud(), other), "the cloud cannot tell")
}

func TestWhatACloudSaysHasNoSecrets(t *testing.T) {
	f := newFixture(t)
	change := state.CredentialChange{
		Secrets: model.Secrets{"KEY": "hunter2hunter2", "REGION": "far-north-1"},
		Plain:   []string{"REGION"},
	}
	require.NoError(t, f.State.SetCredential(t.Context(), "keys", change))
	cloud := f.localCloud()
	cloud.Credential = "keys"
	require.NoError(t, f.checker.Diagnose(t.Context(), cloud))

	f.main.SetFault(simcloud.Refuse(simcloud.List, func(simcloud.Call) error {
		return errors.New("hunter2hunter2 is no key in far-north-1")
	}))
	err := f.checker.Diagnose(t.Context(), cloud)
	require.ErrorContains(t, err, "is no key in far-north-1")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestOnlyANewCloudThatOneHostCanReachIsBoundToThisController(t *testing.T) {
	f := newFixture(t)
	cloud := inventory.Cloud{Type: simcloud.Type}
	assert.Empty(t, f.checker.BindIfLocal(cloud).Controller)

	f.provider.description.OnHost = func(settings model.Settings) bool { return settings["region"] == "here" }
	assert.Empty(t, f.checker.BindIfLocal(cloud).Controller)
	cloud.Settings = model.Settings{"region": "here"}
	assert.Equal(t, servertest.ControllerName, f.checker.BindIfLocal(cloud).Controller)

	cloud.Controller = "b"
	assert.Equal(t, cloud, f.checker.BindIfLocal(cloud))
}

func TestRemoteMachinesThatCouldOnlyDialLoopbackGetAWarning(t *testing.T) {
	f := newFixture(t)
	f.provider.description.Local = true // This spares the warning of an agent that is not static.
	assert.Empty(t, f.checker.Warnings(f.localCloud()))

	f.provider.description.Remote = func(model.Settings) bool { return true }
	warnings := f.checker.Warnings(f.localCloud())
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "told to dial 127.0.0.1:1, which no other host can")

	f.checker.AgentAddresses = func() []string { return []string{"127.0.0.1:1", "192.0.2.1:1"} }
	assert.Empty(t, f.checker.Warnings(f.localCloud()))
}

func TestATrialThatIsCutShortRemovesItsModels(t *testing.T) {
	f := newFixture(t)
	var outcomes []RuleOutcome
	awaited := 0
	err := f.checker.TryContract(t.Context(), ContractTrial{
		Cloud: f.localCloud(),
		Report: func(outcome RuleOutcome) error {
			outcomes = append(outcomes, outcome)
			return assert.AnError
		},
		AwaitRemoval: func(context.Context, *state.Model) { awaited++ },
	})
	require.ErrorIs(t, err, assert.AnError)
	require.Len(t, outcomes, 1)
	assert.Equal(t, contract.Rules()[0].Name, outcomes[0].Rule)
	assert.Equal(t, 2, awaited)

	models, err := f.State.Models(t.Context())
	require.NoError(t, err)
	alive := slices.DeleteFunc(models, func(m inventory.Model) bool { return m.Life != machine.Alive })
	assert.Len(t, alive, 1)
}

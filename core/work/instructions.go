package work

import "time"

// Instructions are what the controller tells a machine about its work. They are sent again
// whenever they change, so they hold nothing large or secret: that is in the Kit.
type Instructions struct {
	RunPolicy

	// Model is the name of the machine's model.
	Model string

	// Scripted is set if the machine has a Kit to fetch.
	Scripted bool

	// BusyTimeLeft is how much longer a dying machine may go on working because it is busy.
	BusyTimeLeft time.Duration

	// HostBusy is set for a container whose host is dying and busy. The container then keeps
	// working, as if it were busy itself.
	HostBusy bool

	// AwaitsRunner is set for a dying machine whose run is a forge's runner, and could take a job at any
	// moment. For as long as that run goes on, the machine is treated as if it were busy.
	AwaitsRunner bool

	// AwaitsBoot is set while the instance may yet be booted again. No script begins meanwhile.
	AwaitsBoot bool

	// PoweringOff is set while the machine is to be halted. Its run is ended, and is not started again.
	PoweringOff bool
}

// Kit is a recipe together with the secrets that its credentials stand for.
type Kit struct {
	Recipe

	// Secrets are the variables for the run script, and SetupSecrets the variables for the setup
	// and teardown scripts.
	Secrets, SetupSecrets map[string]string

	// Masked has the values that must not show in the machine's log. They are the values of the
	// secrets that are not marked as plain, and their former values since the machine was made.
	Masked []string

	// UsersVolumes are the paths of the volumes that the recipe's User is to own.
	UsersVolumes []string

	// Withheld says why there are no secrets, if the model may not have them.
	Withheld string
}

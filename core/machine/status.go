package machine

// Life says how far a machine's removal has come. It only goes forward: from Alive, through
// Dying, to Dead.
type Life string

const (
	// Alive is the life of a machine that nobody has asked to remove.
	Alive Life = "alive"

	// Dying is the life of a machine that waits for its agent to remove its containers.
	Dying Life = "dying"

	// Dead is the life of a machine that waits for its instance to be destroyed or kept.
	Dead Life = "dead"
)

// AgentStatus is what Croft knows of a machine's agent.
type AgentStatus string

// The statuses of an agent. Later releases may add more.
const (
	AgentPending AgentStatus = "pending"
	AgentStarted AgentStatus = "started"
	AgentDown    AgentStatus = "down"
	AgentFailed  AgentStatus = "error"
	AgentStopped AgentStatus = "stopped"
)

// UpgradeStatus is the status of an agent's upgrade. It is empty if no upgrade was asked for, or
// if the last one has succeeded.
type UpgradeStatus string

// The statuses of an upgrade. Later releases may add more.
const (
	UpgradePending UpgradeStatus = "pending"
	UpgradeFailed  UpgradeStatus = "failed"
)

// RunStatus is the status of the script that a pool's key "run" keeps running on a machine. It is
// empty if the machine has no such script.
type RunStatus string

// The statuses of the run script. Later releases may add more.
const (
	RunPending RunStatus = "pending"
	RunRunning RunStatus = "running"
	RunExited  RunStatus = "exited"
	RunFailed  RunStatus = "failed"
	RunStopped RunStatus = "stopped"
)

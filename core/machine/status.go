package machine

// Life says how far a removal has come. It only goes forward.
type Life string

const (
	// Alive is what nobody has asked to remove.
	Alive Life = "alive"

	// Dying waits for its agent to remove its containers.
	Dying Life = "dying"

	// Dead waits for its instance to be destroyed or kept.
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

// UpgradeStatus says how the upgrade of an agent stands. It is empty if none was asked
// for, or the last has succeeded.
type UpgradeStatus string

// The statuses of an upgrade. Later releases may add more.
const (
	UpgradePending UpgradeStatus = "pending"
	UpgradeFailed  UpgradeStatus = "failed"
)

// RunStatus says how a machine's script run stands. It is empty if there is no such script.
type RunStatus string

// The statuses of run. Later releases may add more.
const (
	RunPending RunStatus = "pending"
	RunRunning RunStatus = "running"
	RunExited  RunStatus = "exited"
	RunFailed  RunStatus = "failed"
	RunStopped RunStatus = "stopped"
)

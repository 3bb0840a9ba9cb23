// Package provisioner starts the instances of machines, and harvests those that
// no machine wants.
//
// A [Provisioner] works for one owner: a model's cloud, or one type of container on one host.
// It follows the model's settings, and runs a task. The task is one goroutine that holds an index
// of the owner's machines and makes every decision. It never waits for anything but its next
// event: calls to the cloud and to the [Backend] run in the background, and report to it.
//
// The task's view of a machine can be out of date, so it only proposes changes. The backend judges
// each in a transaction, and the task destroys only the instances that such a transaction named.
//
// # Reading the code
//
// Begin with decide.go, the pure rule for what a machine needs next, and task.go, the loop.
// Each thing that a machine can need then has its own files:
//
//   - A start: starts.go queues the machine, zones.go places it, prepare.go commits the attempt,
//     and start.go calls the cloud.
//   - A list of the cloud: sweeps.go schedules it, listing.go makes it, match.go compares it with
//     the machines, and compare.go acts on the differences.
//   - A destroy: destroy.go. A boot of an instance that is off: revive.go. A halt: halt.go.
//
// A new task reads all machines, as load.go says. Starts go on meanwhile, but no list is made.
//
// All calls to the cloud go through call.go, and all calls to the backend through exchange.go.
//
// # Words
//
// An attempt is a call to start an instance, with a token of its own that the instance carries as
// a tag. The token is stored before the call, so that a list of the cloud can show what a call of
// unknown outcome did. A try is what provision-retry-count counts. One try makes several attempts
// if zones have no capacity. A sweep is a listing that is also used to judge the instances that no
// machine holds.
//
// The package imports core, environs and a few tools, and nothing else of Croft's.
package provisioner

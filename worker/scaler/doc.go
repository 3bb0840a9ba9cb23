// Package scaler connects a model's pools to their forges. It tells each pool how many jobs wait, and gives
// each of its machines a runner. The pool's own plan then adds and removes the machines.
//
// Begin with [Scaler], which runs one worker for each source, that is, for each queue at a forge. Such a
// worker has three loops:
//
//   - queue.go records what waits, and which machines have a job.
//   - runners.go registers, retires and removes runners, as ci.Runner.NextStep says.
//   - sweep.go lists the runners, and removes those that have the model's name and no machine.
//
// Once no pool is left, and no runner, the worker removes the source itself.
//
// It is not offered to other programs.
package scaler

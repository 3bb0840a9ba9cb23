// Package executor is the worker that runs jobs. It is not offered to other programs.
//
// Each job has a directory of its own, which holds all that is needed to deliver the job's state
// and result, and is removed only once the controller has them. An executor that starts delivers
// whatever jobs it finds there, so an executor can die at any moment.
//
// Begin with Executor, which claims jobs and starts a jobRunner for each. A jobRunner takes its job
// through the steps of a pipeline, while a reporter sends the job's log, progress and states to the
// controller, and finally its result.
package executor

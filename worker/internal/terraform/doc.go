// Package terraform runs OpenTofu and Terraform, the "engines", so that no state is lost.
//
// Begin with Workspace, the directory of one job. It prepares the engine's files, and starts each
// Step as a Process, which another executor can follow and stop if this one dies. The rest serves
// those two:
//
//   - Engines finds or downloads the programs, and ProviderCache shares providers among jobs.
//   - Sandbox confines an engine, and Guard stops the engines of an executor that has died.
//   - Event is a line of an engine's output, and ParsedPlan turns a plan into a diff for people.
package terraform

// Logf adds a line to the log of the job on whose behalf a call is made.
type Logf func(format string, args ...any)

// Mask returns a text with a job's secrets hidden.
type Mask func(string) string

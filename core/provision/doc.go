// Package provision has the values that pass between the workers that look after machines and the
// record of those machines, which the workers call their backend.
//
// Begin with [Change]. A provisioner proposes changes, and the backend judges each against the
// record as it is then, and answers with a [Result]. Every change can be repeated without harm,
// so a provisioner that gets no answer asks again. [Settings] are what a provisioner reads,
// [Self] is what a machine's agent reads, and a [MissedDeadline] is what the agent monitor reports.
//
// It is not offered to other programs.
package provision

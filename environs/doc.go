// Package environs says what a cloud must do, so that Croft can run machines on it.
//
// Three words recur. A [Provider] is a type of cloud, such as "ec2". Opening a provider with a
// cloud's settings gives an [Environ]. The heart of an environ is its broker, [InstanceBroker],
// which starts, lists and destroys instances. Begin reading at [InstanceBroker].
//
// To add a type of cloud, write a [Provider] and hand it to cmd.Main. The interfaces here never
// gain a method: each further ability, such as [Zoned], is an interface of its own, which Croft
// looks for on the [Environ].
//
// This package and the cloud types below it import nothing else of Croft's but core, and the tools in
// internal. Package forge, below it, has the clients of forges, which are no clouds.
package environs

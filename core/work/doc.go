// Package work says what runs on a pool's machines: their files, their scripts, and the policy
// by which the scripts are started and stopped.
//
// Begin with [Recipe], which is fixed for a machine's life, and [RunPolicy], which can change
// while it lives. [Instructions] and [Kit] carry them from the controller to an agent. [Launch],
// [Progress] and [Line] are how the agent starts a script and follows it.
//
// It is not offered to other programs.
package work

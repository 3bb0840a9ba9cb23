// Package ci has the values and the rules of pools that run the jobs of a forge, such as GitHub.
// It is not offered to other programs.
//
// Begin with [Forge], which is a pool's key "forge". A forge has a [Queue] of jobs, which [Share]
// divides among the pools that could run them. Each machine of such a pool gets one [Runner], and
// [Runner.NextStep] says what that needs next.
package ci

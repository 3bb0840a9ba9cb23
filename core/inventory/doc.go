// Package inventory has the records that a controller keeps: clouds, models, pools and machines.
// With each record are the rules that need only that record, so that the workers which act on a
// rule and the status which explains it cannot disagree.
//
// Begin with [Machine] and [Pool]. [ReplacementPolicy] says when a pool replaces its machines, and
// [PoolSnapshot] and [PoolStep] are the input and the output of a pool's plan. A [Claim] ties a
// user to one of a pool's machines, and a [Runner] ties a forge to one.
//
// It is not offered to other programs.
package inventory

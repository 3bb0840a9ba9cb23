// Package pool keeps each pool as it was declared: it scales, heals and rolls it.
//
// The [Reconciler] is the worker, and only decides when to look at a pool. What to do is a pure
// function, plan, from a snapshot of the pool to one step. Begin with plan.go. For the pool's
// machines, and then for their containers, a plan has three stages:
//
//   - heal.go removes or boots the members that are broken, and counts the failures.
//   - roll.go removes the members that are outdated or surplus, in the order that rank.go gives.
//   - add.go adds as many members as the roll's budget, the back-off and the pool's bound allow.
//
// Between the first two, demand.go works out how many machines a pool with a scale wants. Before all three,
// claims.go looks after the machines that users have claimed, which the stages then leave alone.
//
// docs/reference/pools.md has the same rules for users.
//
// It is not offered to other programs.
package pool

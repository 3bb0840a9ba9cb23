// Package safeguard holds the two rules that bound what Croft may do by itself.
//
// Begin with [JudgeRemoval], which says whether an instance may be destroyed. [JudgeStart] says
// whether another may be started. Both are pure. The state package calls them inside the transaction
// that acts on the answer, so no worker can forget a pause, a restore, a busy machine or a limit.
//
// It is not offered to other programs.
package safeguard

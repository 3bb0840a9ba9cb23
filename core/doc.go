// Package core is the parent of Croft's values and pure rules. It has no code of its own.
//
// The packages below core do no I/O and import nothing of Croft's but each other, so every
// other layer can use them. The packages that a cloud's author needs are offered to other
// programs. Each of the rest says in its comment that it is not.
//
// Begin with machine and instance, which name what Croft provisions, and then read inventory,
// which has the records that the controller stores.
package core

// Package core is the parent of Croft's values and pure rules.
//
// The packages below it do no I/O and import nothing of Croft's but each
// other, so every other layer can use them. Those that a cloud's author needs
// are offered to other programs; the rest say that they are not.
package core

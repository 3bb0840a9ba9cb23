// Package state holds Croft's transactions: all that reads or changes what a controller has on
// record. It is not offered to other programs.
//
// Every rule that guards a machine, an instance or a stack is checked inside the transaction that
// acts on it. So a worker with an old view of the world can only be refused. The rules themselves
// are pure functions in core, and the plumbing is in internal/store.
//
// The name of each file begins with its subject, such as machine_, pool_, stack_ or access_. A
// file that ends in _rows.go says how that subject is stored, and is the place to begin. Calls
// between files run one way only, which a test holds: no file calls, even through others, a file
// that calls it.
//
// The exported types are handles, each for one kind of caller. A [State] is the whole database,
// and leads to a [Model], a [Stack], an [Agent], a [Provisioner] or a [Delivery]. Each method of a
// handle is one transaction. Inside the package, a tx is that transaction, and modelTx, stackTx
// and provisionerTx add the row that it is about.
package state

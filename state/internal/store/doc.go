// Package store is the plumbing below package state: connections to SQLite and PostgreSQL,
// migrations, transactions, and the delivery of changes to watchers. It knows nothing of
// machines, pools or stacks.
//
// Begin with [DB.Write] in transaction.go. A transaction runs statements (query.go), maps rows to
// structs (mapping.go), and names the topics that it has changed. Once it has committed, the
// watchers of those topics are told (watch.go). On PostgreSQL, the change log (changelog.go)
// carries the same notices to the other controllers.
//
// The store relies on two tables of the schema that it is given. The table "peers" has the name
// and the current run of each controller, and the table "changes" is the change log.
package store

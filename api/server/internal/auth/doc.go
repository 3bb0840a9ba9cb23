// Package auth decides who is calling, what they may do, and what the audit log says of the call.
// It does so for every route of the API server: unary calls, streams and plain HTTP.
//
// Begin with table.go, which has the rule of each route. A Router serves only routes that are in
// that table, and a route that is open to everybody says so there.
//
// # The way of a request
//
//  1. Before its body is read, the Router finds out who calls, and holds that against the route's
//     rule (admit.go). This step only reads. A join secret is the one exception: the handler of
//     Join checks it, in the transaction that uses it up.
//  2. For a caller with a token, the request itself is then checked: the model that it is about
//     must be one that the token may use (authorize.go). A stream also ends when its token does.
//  3. The handler runs, and asks who is calling with the functions in caller.go. The few rights that
//     depend on what the handler finds are in permissions.go.
//
// # The audit log
//
// If the rule names an action, step 2 prepares the audit entry, and state writes that with the
// call's first change. A handler that changes nothing, but hands out secrets or runs a command,
// calls State.AuditRead to have the entry written. Calls that a token had no right to make are logged
// here, in refusals.go.
//
// A call that is passed on to another controller carries the user's own token (ForwardingHeaders),
// and goes through all these steps there again.
//
// # Adding to it
//
// A new call or HTTP route needs one line in table.go. An HTTP route names its model with the
// wildcard {model}, or its job with {job}, or else finds its Subject (subject.go).
//
// A new role needs its place in access.Role.Covers, and a constructor in rule.go. A new kind of
// secret needs a callerKind, and a case in parseCredentials, in identify and in admit.
package auth

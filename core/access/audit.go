package access

import "time"

// AuditEntry is one line of the audit log. It records one request.
type AuditEntry struct {
	Time time.Time

	// Token is the name of the token that made the request.
	Token string

	// From is the network address that the request came from.
	From string

	// Action has the name of the request's command, such as "machine add".
	Action string

	// Model names the model that the request was about. It is empty for a request about the
	// controller.
	Model string

	// Detail is the request, without its secrets.
	Detail string
}

package access

import "time"

// AuditEntry is one line of the audit log.
type AuditEntry struct {
	Time time.Time

	// Token names who did it, and From is the address that they called from.
	Token, From string

	// Action is named as its command is, such as "machine add".
	Action string

	// Model is empty for what belongs to the controller.
	Model string

	// Detail is the request, without its secrets.
	Detail string
}

// Package diagnosis says what a check of a host or a cloud has found. It is not offered to
// other programs.
package diagnosis

// Verdict is how a check has ended.
type Verdict string

// A Warning is about something that only some uses need.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
)

// Finding is what one check has found.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"status"`
	Message string  `json:"message"`

	// Fix says how to mend it.
	Fix string `json:"fix"`
}

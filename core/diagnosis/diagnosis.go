// Package diagnosis has the result of checking a host or a cloud, as croft doctor shows it. Each
// check gives one [Finding].
//
// It is not offered to other programs.
package diagnosis

// Verdict is how a check has ended.
type Verdict string

const (
	// OK says that the check found nothing wrong.
	OK Verdict = "ok"

	// Warning says that something is wrong which only some uses need.
	Warning Verdict = "warning"

	// Failed says that something is wrong which must be mended.
	Failed Verdict = "failed"
)

// Finding is what one check has found.
type Finding struct {
	// Check names what was checked.
	Check   string  `json:"check"`
	Verdict Verdict `json:"status"`

	// Message says what the check saw.
	Message string `json:"message"`

	// Fix tells the user how to mend what is wrong.
	Fix string `json:"fix"`
}

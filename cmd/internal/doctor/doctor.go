// Package doctor has the checks of croft doctor. Each check returns a finding: what it saw and, if
// something is wrong, how to mend it. host.go checks this host, and controller.go checks a running
// controller through its API.
package doctor

import (
	"strings"

	"github.com/croftworks/croft/core/diagnosis"
)

func passed(check, message string) diagnosis.Finding {
	return diagnosis.Finding{Check: check, Verdict: diagnosis.OK, Message: message}
}

func warning(check, message, fix string) diagnosis.Finding {
	return diagnosis.Finding{Check: check, Verdict: diagnosis.Warning, Message: message, Fix: fix}
}

func failed(check, message, fix string) diagnosis.Finding {
	return diagnosis.Finding{Check: check, Verdict: diagnosis.Failed, Message: message, Fix: fix}
}

// splitCauseAndFix splits a message in Croft's usual form, "the cause; the way out".
func splitCauseAndFix(message string) (cause, fix string, hasFix bool) {
	return strings.Cut(message, "; ")
}

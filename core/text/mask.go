package text

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Masking a shorter value would shred the message, and give the value away by
// the holes that it left.
const minSecret = 4

// Mask hides each secret in s, as a Masker does.
func Mask(s string, secrets ...string) string {
	return NewMasker(secrets...).Mask(s)
}

// A Masker hides secrets, also where they are quoted or encoded in one of the
// usual ways, and each line of a secret that has several.
type Masker struct {
	forms []string
}

// NewMasker returns a masker of those secrets that have at least four bytes.
func NewMasker(secrets ...string) Masker {
	var forms []string
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		escaped := strconv.Quote(secret)
		forms = append(forms, secret, string(quoted[1:len(quoted)-1]), escaped[1:len(escaped)-1],
			url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret)))
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			if len(line) >= minSecret {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	return Masker{forms: slices.Compact(forms)}
}

// Mask hides the secrets in s.
func (m Masker) Mask(s string) string {
	return blot(s, m.find(s))
}

// MaskPiece hides the secrets in one piece of a stream, which may have been split
// inside a secret. Carry is what the call for the piece before returned. No piece
// is held back, so up to three bytes from the start of a split secret can show.
func (m Masker) MaskPiece(carry, piece string) (masked, nextCarry string) {
	joined := carry + piece
	hidden := m.find(joined)
	begun := m.begun(joined)
	if begun >= minSecret {
		hidden = hide(hidden, len(joined), len(joined)-begun, len(joined))
	}
	if hidden != nil {
		hidden = hidden[len(carry):]
	}
	return blot(piece, hidden), joined[len(joined)-begun:]
}

// find marks the bytes of s that are part of a secret. It returns nil if none is.
func (m Masker) find(s string) (hidden []bool) {
	for _, form := range m.forms {
		for from := 0; ; {
			i := strings.Index(s[from:], form)
			if i < 0 {
				break
			}
			from += i + len(form)
			hidden = hide(hidden, len(s), from-len(form), from)
		}
	}
	return hidden
}

// begun returns the length of the longest end of s that a secret could go on from.
func (m Masker) begun(s string) (longest int) {
	for _, form := range m.forms {
		for n := min(len(s), len(form)-1); n > longest; n-- {
			if s[len(s)-n] == form[0] && s[len(s)-n:] == form[:n] {
				longest = n
			}
		}
	}
	return longest
}

func hide(hidden []bool, size, from, to int) []bool {
	if hidden == nil {
		hidden = make([]bool, size)
	}
	for i := from; i < to; i++ {
		hidden[i] = true
	}
	return hidden
}

// blot replaces each run of hidden bytes.
func blot(s string, hidden []bool) string {
	if hidden == nil {
		return s
	}
	var b strings.Builder
	for i := range len(s) {
		switch {
		case !hidden[i]:
			b.WriteByte(s[i])
		case i == 0 || !hidden[i-1]:
			b.WriteString("***")
		}
	}
	return b.String()
}

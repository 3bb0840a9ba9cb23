package text

import (
	"slices"
	"strings"
)

// Masking a shorter value would shred the message, and give the value away by
// the holes that it left.
const minSecret = 4

// Mask hides each secret in s, as a Masker does.
func Mask(s string, secrets ...string) string {
	return NewMasker(secrets...).Mask(s)
}

// A Masker hides secrets: as they are, line by line, quoted or escaped, in a URL, and in base64 or
// hexadecimal. Even the zero Masker hides the password of any URL.
//
// It has a search for each family of encodings. A search undoes in the text what that family may
// have done in several ways, such as breaking lines, and then looks for fixed strings.
type Masker struct {
	// literal looks in the text as it is, and unwrapped in the text without its line breaks.
	literal, unwrapped []needle

	// unquoted looks in the text without quotes and escapes, and unescaped in the text without percent-encoding.
	unquoted, unescaped []needle
}

// A needle is one form of a secret.
type needle struct {
	text string

	// before and after are set if the byte on that side of a match also carries some bits of the secret.
	before, after bool

	// telling is how long its beginning must be for that alone to be hidden, at the end of a piece.
	telling int
}

// NewMasker returns a masker of those secrets that have at least four bytes.
func NewMasker(secrets ...string) Masker {
	var m Masker
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		m.literal = append(m.literal, literalNeedles(secret)...)
		// A shell drops the line break that ends a value from a file.
		core := strings.TrimSpace(secret)
		if len(core) < minSecret {
			core = secret
		}
		m.unwrapped = append(m.unwrapped, encodedNeedles(core)...)
		m.unescaped = append(m.unescaped, needle{text: strings.ReplaceAll(core, "+", " ")})
		m.unquoted = append(m.unquoted, unquotedNeedles(core)...)
	}
	return Masker{
		literal:   distinct(m.literal),
		unwrapped: distinct(m.unwrapped),
		unquoted:  distinct(m.unquoted),
		unescaped: distinct(m.unescaped),
	}
}

func distinct(needles []needle) []needle {
	slices.SortFunc(needles, func(a, b needle) int { return strings.Compare(a.text, b.text) })
	return slices.Compact(needles)
}

// Mask hides the secrets in s.
func (m Masker) Mask(s string) string {
	hidden := m.find(s)
	hidden.hideURLPasswords(s)
	return hidden.blot(s, 0)
}

// Finds reports whether s has one of the masker's secrets, in any form that it would hide.
func (m Masker) Finds(s string) bool {
	return m.find(s).bytes != nil
}

// MaskPiece hides the secrets in one piece of a stream, which may have been split
// inside a secret. Carry is what the call for the piece before returned. No piece
// is held back, so up to three bytes from the start of a split secret can show.
func (m Masker) MaskPiece(carry, piece string) (masked, nextCarry string) {
	joined := carry + piece
	hidden := m.find(joined)
	hidden.hideURLPasswords(joined)
	open := hidden.hideBeginnings(view{text: joined}, m.literal)
	// An empty line ends a block of base64. The carry would otherwise grow with each.
	if len(m.unwrapped) > 0 && strings.Trim(piece, "\r\n") != "" {
		open = min(open, hidden.hideBeginnings(withoutLineBreaks(joined), m.unwrapped))
	}
	return hidden.blot(joined, len(carry)), joined[open:]
}

func (m Masker) find(s string) *marks {
	hidden := &marks{size: len(s)}
	if len(m.literal) == 0 {
		return hidden
	}
	hidden.hideMatches(view{text: s}, m.literal)
	hidden.hideMatches(withoutLineBreaks(s), m.unwrapped)
	if strings.ContainsAny(s, quoting) {
		hidden.hideMatches(withoutQuoting(s), m.unquoted)
	}
	if strings.ContainsAny(s, "%+") {
		hidden.hideMatches(withoutPercentEncoding(s), m.unescaped)
	}
	return hidden
}

// marks say which bytes of a text are to be hidden.
type marks struct {
	size int

	// bytes is nil while none is.
	bytes []bool
}

func (h *marks) hide(from, to int) {
	if h.bytes == nil {
		h.bytes = make([]bool, h.size)
	}
	for i := from; i < to; i++ {
		h.bytes[i] = true
	}
}

func (h *marks) hideMatches(v view, needles []needle) {
	for _, n := range needles {
		for searched := 0; ; {
			i := strings.Index(v.text[searched:], n.text)
			if i < 0 {
				break
			}
			from := searched + i
			searched = from + len(n.text)
			to := searched
			if n.before && from > 0 && isBase64(v.text[from-1]) {
				from--
			}
			if n.after && to < len(v.text) && isBase64(v.text[to]) {
				to++
			}
			h.hide(v.span(from, to))
		}
	}
}

// hideBeginnings hides an end of the text from which a needle could go on. It returns where in the
// text the longest such end begins, which is the text's length if there is none.
func (h *marks) hideBeginnings(v view, needles []needle) (open int) {
	open = h.size
	for _, n := range needles {
		for length := min(len(v.text), len(n.text)-1); length > 0; length-- {
			start := len(v.text) - length
			if v.text[start] != n.text[0] || v.text[start:] != n.text[:length] {
				continue
			}
			from, to := v.span(start, len(v.text))
			if length >= n.telling {
				h.hide(from, to)
			}
			open = min(open, from)
			break
		}
	}
	return open
}

// blot returns s from an offset on, with each run of hidden bytes replaced.
func (h *marks) blot(s string, offset int) string {
	if h.bytes == nil {
		return s[offset:]
	}
	var b strings.Builder
	for i := offset; i < len(s); i++ {
		switch {
		case !h.bytes[i]:
			b.WriteByte(s[i])
		case i == offset || !h.bytes[i-1]:
			b.WriteString("***")
		}
	}
	return b.String()
}

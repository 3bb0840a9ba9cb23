package instance

// Tags are the labels that a cloud stores with an instance.
type Tags map[string]string

// The tags that Croft puts on every instance. Users cannot set a tag that
// begins with ReservedPrefix.
const (
	ReservedPrefix = "croft-"

	TagController = "croft-controller"
	TagModel      = "croft-model"
	TagOwner      = "croft-owner"
	TagMachine    = "croft-machine"
	TagToken      = "croft-token"
)

// Has reports whether t includes every one of the wanted tags.
func (t Tags) Has(wanted Tags) bool {
	for key, value := range wanted {
		if got, ok := t[key]; !ok || got != value {
			return false
		}
	}
	return true
}

// Token returns the token of the attempt that made the instance, if any.
func (t Tags) Token() Token {
	return Token(t[TagToken])
}

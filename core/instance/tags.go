package instance

// Tags are the labels that a cloud stores with an instance.
type Tags map[string]string

// ReservedPrefix begins the key of each of Croft's own tags. Users cannot set such a tag.
const ReservedPrefix = "croft-"

// The keys of the tags that Croft puts on every instance.
const (
	TagController = "croft-controller"
	TagModel      = "croft-model"
	TagOwner      = "croft-owner"
	TagMachine    = "croft-machine"
	TagToken      = "croft-token"
)

// Has reports whether the tags include every one of the wanted tags, with the same value.
func (t Tags) Has(wanted Tags) bool {
	for key, wantedValue := range wanted {
		value, ok := t[key]
		if !ok || value != wantedValue {
			return false
		}
	}
	return true
}

// Token returns the token of the attempt that made the instance, or "" if the tags have none.
func (t Tags) Token() Token {
	return Token(t[TagToken])
}

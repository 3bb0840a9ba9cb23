package state

// Statements returns the text of each statement that has been run.
func (st *State) Statements() (all []string) {
	for _, p := range []*pool{st.writer, st.readers} {
		for text := range p.statements.Range {
			all = append(all, text.(string))
		}
	}
	return all
}

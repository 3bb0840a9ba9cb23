package state

import (
	"context"
	"io/fs"
	"testing/fstest"
)

// Statements returns the text of each statement that has been run.
func (st *State) Statements() (all []string) {
	for _, p := range []*pool{st.writer, st.readers} {
		for text := range p.statements.Range {
			all = append(all, text.(string))
		}
	}
	return all
}

// MigrateOnward migrates a database as a later release would, that has one more script.
func (l Location) MigrateOnward(ctx context.Context, script string) error {
	scripts := fstest.MapFS{"migrations/9999_later.sql": {Data: []byte(script)}}
	known, _ := fs.Glob(migrations, "migrations/*.sql")
	for _, name := range known {
		scripts[name] = &fstest.MapFile{}
	}
	return l.use(ctx, func(d database) error { return d.migrate(ctx, scripts) })
}

// StoredJSON are the values that columns hold as JSON.
var StoredJSON = []any{detail{}, storedKind{}, storedLine{}, notice{}}

package state_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/parts"
)

// TestMain runs every test on SQLite, and then on PostgreSQL.
func TestMain(m *testing.M) { goleak.VerifyTestMain(bothDatabases{M: m}) }

// postgres is nil while the tests run on SQLite.
var postgres *parts.Postgres

type bothDatabases struct{ *testing.M }

func (m bothDatabases) Run() int {
	code := m.M.Run()
	if testing.Short() || parts.Check("postgres") != nil {
		return code // TestPostgresIsThere has said so
	}
	var err error
	if postgres, err = parts.StartPostgres(); err != nil {
		panic(err)
	}
	defer postgres.Close()
	return max(code, m.M.Run())
}

func TestPostgresIsThere(t *testing.T) { parts.Need(t, "postgres") }

func newLocation(t *testing.T) state.Location {
	if postgres == nil {
		return state.Location{Path: filepath.Join(t.TempDir(), "a ?#% name.db")}
	}
	t.Log("on PostgreSQL")
	url, err := postgres.NewDatabase()
	require.NoError(t, err)
	return state.Location{URL: state.PostgresURL(url)}
}

// rawDatabase goes behind the package's back.
func rawDatabase(t *testing.T, at state.Location) *sql.DB {
	driver, source := "pgx", string(at.URL)
	if at.URL == "" {
		driver, source = "sqlite", (&url.URL{Scheme: "file", Path: at.Path}).String()
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// dump returns every value in the database, by table.
func dump(t *testing.T, at state.Location) map[string][]string {
	t.Helper()
	db, all := rawDatabase(t, at), map[string][]string{}
	query := func(statement string) (lines []string) {
		cursor, err := db.Query(statement)
		require.NoError(t, err)
		defer func() { require.NoError(t, cursor.Close()) }()
		columns, err := cursor.Columns()
		require.NoError(t, err)
		for cursor.Next() {
			values, places := make([]string, len(columns)), make([]any, len(columns))
			for i := range places {
				places[i] = new(sql.NullString)
			}
			require.NoError(t, cursor.Scan(places...))
			for i := range places {
				values[i] = strings.NewReplacer("true", "1", "false", "0").Replace(places[i].(*sql.NullString).String)
			}
			lines = append(lines, strings.Join(values, "|"))
		}
		require.NoError(t, cursor.Err())
		return slices.Sorted(slices.Values(lines))
	}
	tables := `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
	if at.URL != "" {
		tables = `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	}
	for _, table := range query(tables) {
		all[table] = query(`SELECT * FROM ` + table)
	}
	return all
}

func is(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("the error is %v, and should be of the kind %q", err, kind)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func newConfig(t *testing.T) state.Config {
	return state.Config{
		Location: newLocation(t), Key: make([]byte, state.KeySize), Self: peer.Controller{Name: "a"},
	}
}

func open(t *testing.T, c state.Config) (*state.State, *state.Model) {
	t.Helper()
	st, err := state.Open(t.Context(), c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	require.NoError(t, st.Initialize(t.Context(), func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud, Type: "oci"} }))
	m, err := st.FindModel(t.Context(), model.DefaultName)
	require.NoError(t, err)
	return st, st.Model(m.UUID)
}

func add(t *testing.T, m *state.Model, request state.RequestID, count int, placement machine.Placement) []machine.ID {
	t.Helper()
	ids, err := m.AddMachines(t.Context(), request, state.NewMachines{Count: count, Placement: placement})
	require.NoError(t, err)
	return ids
}

func commit(t *testing.T, m *state.Model, change provision.Change) provision.Result {
	t.Helper()
	results, err := m.Provisioner(change.Target().Owner()).Commit(t.Context(), []provision.Change{change})
	require.NoError(t, err)
	return results[0]
}

func begin(t *testing.T, m *state.Model, id machine.ID, previous instance.Token) *launch.Params {
	t.Helper()
	return commit(t, m, provision.Begin{Machine: id, Previous: previous, Attempt: inventory.Attempt{Token: instance.NewToken()}}).Params
}

func TestIDsAreNeverReusedAndARepeatedRequestAddsNothing(t *testing.T) {
	c := newConfig(t)
	_, m := open(t, c)
	equal(t, add(t, m, "first", 2, machine.Placement{}), []machine.ID{"0", "1"})
	_, err := m.RemoveMachines(t.Context(), []machine.ID{"1"}, state.RemoveOptions{})
	require.NoError(t, err)
	_, m = open(t, c)
	equal(t, add(t, m, "first", 2, machine.Placement{}), []machine.ID{"0", "1"})
	equal(t, add(t, m, "second", 1, machine.Placement{Type: "oci"}), []machine.ID{"2", "2/oci/0"})
}

func TestAnEarlierControllerIsFencedOff(t *testing.T) {
	c := newConfig(t)
	_, earlier := open(t, c)
	_, later := open(t, c)
	is(t, earlier.SetPaused(t.Context(), true), provision.ErrFenced)
	require.NoError(t, later.SetPaused(t.Context(), true))
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	c := newConfig(t)
	open(t, c)
	_, err := rawDatabase(t, c.Location).Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, TRUE)`)
	require.NoError(t, err)
	before := dump(t, c.Location)
	if _, err := state.Open(t.Context(), c); err == nil || !strings.Contains(err.Error(), "use a newer croft") {
		t.Fatal(err)
	}
	equal(t, dump(t, c.Location), before)
}

func TestAnyTextCanBeAskedFor(t *testing.T) {
	st, _ := open(t, newConfig(t))
	_, err := st.FindModel(t.Context(), "a\x00\xff'b")
	is(t, err, errors.NotFound)
}

func TestWatcherSendsItsOwnersMachinesAndThenTheirChanges(t *testing.T) {
	_, m := open(t, newConfig(t))
	add(t, m, "", 2, machine.Placement{Type: "oci"})
	w, err := m.Provisioner("0/oci").WatchMachines(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, worker.Stop(w)) }()
	equal(t, (<-w.Changes()).Keys, []machine.ID{"0/oci/0"})

	add(t, m, "", 1, machine.Placement{Type: "oci", Host: "1"})
	_, err = m.RemoveMachines(t.Context(), []machine.ID{"0", "9"}, state.RemoveOptions{})
	is(t, err, errors.NotFound)
	equal(t, len(w.Changes()), 0)

	add(t, m, "", 1, machine.Placement{Type: "oci", Host: "0"})
	_, err = m.RemoveMachines(t.Context(), []machine.ID{"0"}, state.RemoveOptions{})
	require.NoError(t, err)
	equal(t, slices.Sorted(slices.Values((<-w.Changes()).Keys)), []machine.ID{"0/oci/0", "0/oci/1"})
}

func TestOneInstanceJoinsOnceAndItsCredentialDiesWithItsToken(t *testing.T) {
	_, m := open(t, newConfig(t))
	ctx, mine, theirs := t.Context(), strings.Repeat("a", 26), strings.Repeat("b", 26)
	add(t, m, "", 2, machine.Placement{})
	stale := begin(t, m, "0", "")
	current, other := begin(t, m, "0", stale.Token), begin(t, m, "1", "")
	for _, secret := range []string{stale.Agent.JoinSecret, other.Agent.JoinSecret, ""} {
		is(t, m.Join(ctx, "0", secret, mine), errors.Unauthorized)
	}
	equal(t, commit(t, m, provision.Record{Machine: "0", Token: stale.Token, Instance: instance.Instance{ID: "i-1"}}).Machine.Instance.ID, "")

	require.NoError(t, m.Join(ctx, "0", current.Agent.JoinSecret, mine))
	require.NoError(t, m.Join(ctx, "0", current.Agent.JoinSecret, mine))
	is(t, m.Join(ctx, "0", current.Agent.JoinSecret, theirs), errors.Unauthorized)
	is(t, m.Agent("1", mine).Check(ctx), errors.Unauthorized)
	equal(t, begin(t, m, "0", current.Token), nil)

	_, err := m.RemoveMachines(ctx, []machine.ID{"0"}, state.RemoveOptions{Force: true})
	require.NoError(t, err)
	commit(t, m, provision.Release{Machine: "0"})
	_, err = m.Agent("0", mine).Provisioner("oci").Commit(ctx, nil)
	is(t, err, errors.Unauthorized)
}

func TestSecretsStayPutOnDisk(t *testing.T) {
	c := newConfig(t)
	st, m := open(t, c)
	require.NoError(t, st.SetCredential(t.Context(), "lab", state.CredentialChange{Secrets: model.Secrets{"KEY": "hunter2-hunter2"}, Grants: []string{"default"}}))
	require.NoError(t, st.SetToken(t.Context(), "admin", access.Admin, "the-admins-secret"))
	add(t, m, "", 1, machine.Placement{})
	joinSecret, credential := begin(t, m, "0", "").Agent.JoinSecret, strings.Repeat("agent", 6)
	require.NoError(t, m.Join(t.Context(), "0", joinSecret, credential))
	stored := fmt.Sprint(dump(t, c.Location))
	for _, secret := range []string{"hunter2", "the-admins-secret", joinSecret, credential} {
		if strings.Contains(stored, secret) {
			t.Errorf("the database has %q", secret)
		}
	}
	c.Key = bytes.Repeat([]byte{1}, state.KeySize)
	_, err := state.Open(t.Context(), c)
	is(t, err, state.ErrWrongKey)
}

func TestCloudAndCredentialCannotGoFromUnderTheirInstances(t *testing.T) {
	st, m := open(t, newConfig(t))
	ctx := t.Context()
	require.NoError(t, st.SetCredential(ctx, "lab", state.CredentialChange{Secrets: model.Secrets{"KEY": "value"}}))
	move := func(region string) error {
		cloud, err := st.Cloud(ctx, "local")
		require.NoError(t, err)
		cloud.Credential, cloud.Settings = "lab", model.Settings{"region": region}
		return st.UpdateCloud(ctx, cloud, []string{"region"})
	}
	add(t, m, "", 1, machine.Placement{})
	require.NoError(t, move("north"))
	begin(t, m, "0", "")
	require.NoError(t, move("north"))
	is(t, move("south"), state.ErrConflict)
	is(t, st.RemoveCloud(ctx, "local"), state.ErrConflict)
	is(t, st.RemoveCredential(ctx, "lab"), state.ErrConflict)
}

func TestApplyIsAllOrNothingAndResetsTheKeysThatItDrops(t *testing.T) {
	st, m := open(t, newConfig(t))
	apply := func(file string, options state.ApplyOptions) (state.Applied, error) {
		f, err := fleet.Parse("f", []byte("model: default\n"+file), nil)
		require.NoError(t, err)
		return st.Apply(t.Context(), f, options)
	}
	values := func() config.Values {
		info, err := m.Info(t.Context())
		require.NoError(t, err)
		return info.Values
	}
	const file = "config: {harvest-limit: 3}\npools: {web: {count: 2}}"
	require.NoError(t, m.Configure(t.Context(), config.Values{"image-stream": "daily"}, nil))
	_, err := apply(file, state.ApplyOptions{})
	require.NoError(t, err)

	w := m.WatchSummary()
	defer func() { require.NoError(t, worker.Stop(w)) }()
	<-w.Changes()
	again, err := apply(file, state.ApplyOptions{})
	require.NoError(t, err)
	equal(t, len(again.Changes)+len(w.Changes()), 0)

	unconfirmed, err := apply("pools: {web: {count: 1}}", state.ApplyOptions{})
	require.NoError(t, err)
	equal(t, unconfirmed.Committed, false)
	_, err = apply("cloud: {name: other, type: oci}", state.ApplyOptions{})
	is(t, err, state.ErrConflict)
	_, err = st.Cloud(t.Context(), "other")
	is(t, err, errors.NotFound)
	equal(t, values(), config.Values{"harvest-limit": "3", "image-stream": "daily"})

	_, err = apply("pools: {web: {}}", state.ApplyOptions{})
	require.NoError(t, err)
	equal(t, values(), config.Values{"image-stream": "daily"})
}

func TestHistoryIsBoundedAndOutlivesItsMachine(t *testing.T) {
	_, m := open(t, newConfig(t))
	ids := add(t, m, "", 1001, machine.Placement{})
	var failures []provision.Change
	for n := range 150 {
		failures = append(failures, provision.Fail{Machine: "0", Cause: "request " + strings.Repeat("x", n), FailureCount: n})
	}
	_, err := m.Provisioner(machine.CloudOwner).Commit(t.Context(), failures)
	require.NoError(t, err)
	_, err = m.RemoveMachines(t.Context(), ids, state.RemoveOptions{})
	require.NoError(t, err)

	history, err := m.History(t.Context(), "0")
	require.NoError(t, err)
	equal(t, []any{len(history), history[len(history)-1].Status}, []any{100, "removed"})
	_, err = m.History(t.Context(), "1000") // it was the first to go
	is(t, err, errors.NotFound)
}

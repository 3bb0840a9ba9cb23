package state_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/parts"
)

// postgres is nil while the tests run on SQLite.
var postgres *parts.Postgres

// TestMain runs every test on SQLite, and then on PostgreSQL.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(bothDatabases{M: m})
}

type bothDatabases struct{ *testing.M }

func (m bothDatabases) Run() int {
	sqliteCode := m.M.Run()
	if testing.Short() || parts.Check("postgres") != nil {
		// TestPostgresIsInstalled has reported that the second run is skipped.
		return sqliteCode
	}

	var err error
	postgres, err = parts.StartPostgres()
	if err != nil {
		panic(err)
	}
	defer postgres.Close()
	postgresCode := m.M.Run()
	return max(sqliteCode, postgresCode)
}

// newLocation returns an empty database, of the kind that the tests are running on.
func newLocation(t *testing.T) state.Location {
	t.Helper()
	if postgres == nil {
		// The name has characters that must be escaped in a URL.
		return state.Location{Path: filepath.Join(t.TempDir(), "a ?#% name.db")}
	}
	t.Log("on PostgreSQL")
	databaseURL, err := postgres.NewDatabase()
	require.NoError(t, err)
	return state.Location{URL: state.PostgresURL(databaseURL)}
}

// newConfig returns the config of the controller "a", with an empty database.
func newConfig(t *testing.T) state.Config {
	t.Helper()
	return state.Config{
		Location: newLocation(t),
		Key:      make([]byte, state.KeySize),
		Self:     peer.Controller{Name: "a"},
	}
}

// openState opens and initializes a database, and returns it with its default model.
func openState(t *testing.T, cfg state.Config) (*state.State, *state.Model) {
	t.Helper()
	return openStateWithCloudType(t, cfg, "oci")
}

// openStateWithCloudType is like openState, but chooses the type of the local cloud.
func openStateWithCloudType(t *testing.T, cfg state.Config, cloudType model.CloudType) (*state.State, *state.Model) {
	t.Helper()
	st, err := state.Open(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })

	localCloud := func() inventory.Cloud {
		return inventory.Cloud{Name: model.LocalCloud, Type: cloudType}
	}
	require.NoError(t, st.Initialize(t.Context(), localCloud))
	defaultModel, err := st.FindModel(t.Context(), model.DefaultName)
	require.NoError(t, err)
	return st, st.Model(defaultModel.UUID)
}

// openRawDatabase connects to a database directly, without package state.
func openRawDatabase(t *testing.T, location state.Location) *sql.DB {
	t.Helper()
	driver := "pgx"
	source := string(location.URL)
	if location.URL == "" {
		driver = "sqlite"
		source = (&url.URL{Scheme: "file", Path: location.Path}).String()
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// dumpDatabase returns every row of a database as text, by table.
func dumpDatabase(t *testing.T, location state.Location) map[string][]string {
	t.Helper()
	listTables := `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`
	if location.URL != "" {
		listTables = `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	}

	db := openRawDatabase(t, location)
	tables := map[string][]string{}
	for _, table := range queryAsText(t, db, listTables) {
		tables[table] = queryAsText(t, db, `SELECT * FROM `+table)
	}
	return tables
}

// queryAsText returns a line for each row of a query, sorted. The lines are the same on both databases.
func queryAsText(t *testing.T, db *sql.DB, query string) []string {
	t.Helper()
	rows, err := db.Query(query)
	require.NoError(t, err)
	defer func() { require.NoError(t, rows.Close()) }()
	columns, err := rows.Columns()
	require.NoError(t, err)

	values := make([]sql.NullString, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}

	// SQLite stores a boolean as a number.
	booleansAsNumbers := strings.NewReplacer("true", "1", "false", "0")
	var lines []string
	for rows.Next() {
		require.NoError(t, rows.Scan(targets...))
		var fields []string
		for _, value := range values {
			fields = append(fields, booleansAsNumbers.Replace(value.String))
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	require.NoError(t, rows.Err())
	slices.Sort(lines)
	return lines
}

// incompressibleText returns at least size random characters. PostgreSQL compresses what it indexes,
// so only such text is too long for an index.
func incompressibleText(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

const errAgentStore = errors.ConstError("cannot store the agent binary")

// agentStore stands for the store of agent binaries, which a state reaches through Config.Discovery.
type agentStore struct {
	failing bool
}

func (s *agentStore) discovery() (peer.Discovery, error) {
	if s.failing {
		return peer.Discovery{}, errAgentStore
	}
	return peer.Discovery{}, nil
}

func beginTerm(t *testing.T, st *state.State) *state.Term {
	t.Helper()
	term, err := st.BeginTerm(t.Context())
	require.NoError(t, err)
	return term
}

// asOperator returns a context whose calls are made by a token with the role of operator.
func asOperator(t *testing.T) context.Context {
	return state.WithActor(t.Context(), &state.Actor{Token: access.Token{Role: access.Operator}})
}

// setLabCredential stores the credential "lab", and grants it to the default model.
func setLabCredential(t *testing.T, st *state.State, secrets model.Secrets, plainKeys ...string) {
	t.Helper()
	change := state.CredentialChange{Secrets: secrets, Grants: []string{model.DefaultName}, Plain: plainKeys}
	require.NoError(t, st.SetCredential(t.Context(), "lab", change))
}

func modelInfo(t *testing.T, m *state.Model) inventory.Model {
	t.Helper()
	info, err := m.Info(t.Context())
	require.NoError(t, err)
	return info
}

// parseFleet parses the rest of a fleet file for the default model.
func parseFleet(t *testing.T, file string) fleet.Fleet {
	t.Helper()
	declared, err := fleet.Parse("fleet.yaml", []byte("model: default\n"+file), nil)
	require.NoError(t, err)
	return declared
}

// applyFleet applies the rest of a fleet file for the default model, with the default options.
func applyFleet(t *testing.T, st *state.State, file string) state.Applied {
	t.Helper()
	applied, err := st.Apply(t.Context(), parseFleet(t, file), state.ApplyOptions{})
	require.NoError(t, err)
	return applied
}

// newModelWithPool returns a model whose pool "web" has some machines, none of which is started.
func newModelWithPool(t *testing.T, machines int) *state.Model {
	t.Helper()
	st, m := openState(t, newConfig(t))
	applyFleet(t, st, "pools: {web: {count: 1}}")
	reconcilePool(t, m, inventory.PoolStep{Add: machines})
	return m
}

// reconcilePool has the pool "web" take a step, and returns the snapshot that its plan was given.
func reconcilePool(t *testing.T, m *state.Model, step inventory.PoolStep) inventory.PoolSnapshot {
	t.Helper()
	var given inventory.PoolSnapshot
	_, err := m.ReconcilePool(t.Context(), "web", func(snapshot inventory.PoolSnapshot) inventory.PoolStep {
		given = snapshot
		return step
	})
	require.NoError(t, err)
	return given
}

// poolSnapshot returns a snapshot of the pool "web", and changes nothing.
func poolSnapshot(t *testing.T, m *state.Model) inventory.PoolSnapshot {
	t.Helper()
	return reconcilePool(t, m, inventory.PoolStep{})
}

// addMachines adds machines on the model's cloud.
func addMachines(t *testing.T, m *state.Model, count int) []machine.ID {
	t.Helper()
	return addPlacedMachines(t, m, count, machine.Placement{})
}

// addPlacedMachines adds machines with a placement. The ids include those of any new hosts.
func addPlacedMachines(t *testing.T, m *state.Model, count int, placement machine.Placement) []machine.ID {
	t.Helper()
	ids, err := m.AddMachines(t.Context(), "", state.NewMachines{Count: count, Placement: placement})
	require.NoError(t, err)
	return ids
}

func removeMachines(t *testing.T, m *state.Model, ids ...machine.ID) {
	t.Helper()
	_, err := m.RemoveMachines(t.Context(), ids, state.RemoveOptions{})
	require.NoError(t, err)
}

func forceRemoveMachines(t *testing.T, m *state.Model, ids ...machine.ID) {
	t.Helper()
	_, err := m.RemoveMachines(t.Context(), ids, state.RemoveOptions{Force: true})
	require.NoError(t, err)
}

// commitChange commits one change, as the provisioner of the change's machine.
func commitChange(t *testing.T, m *state.Model, change provision.Change) provision.Result {
	t.Helper()
	provisioner := m.Provisioner(change.Target().Owner())
	results, err := provisioner.Commit(t.Context(), []provision.Change{change})
	require.NoError(t, err)
	return results[0]
}

// beginAttempt begins the first attempt to start a machine. It returns nil if that is not accepted.
func beginAttempt(t *testing.T, m *state.Model, id machine.ID) *launch.Params {
	t.Helper()
	return beginNextAttempt(t, m, id, "")
}

// beginNextAttempt is like beginAttempt, but gives up the attempt that has the previous token.
func beginNextAttempt(t *testing.T, m *state.Model, id machine.ID, previous instance.Token) *launch.Params {
	t.Helper()
	attempt := inventory.Attempt{Token: instance.NewToken()}
	return commitChange(t, m, provision.Begin{Machine: id, Previous: previous, Attempt: attempt}).Params
}

// startInstance begins an attempt, and records the instance that the attempt has made.
func startInstance(t *testing.T, m *state.Model, id machine.ID, instanceID instance.ID) *launch.Params {
	t.Helper()
	params := beginAttempt(t, m, id)
	commitChange(t, m, provision.Record{Machine: id, Token: params.Token, Instance: instance.Instance{ID: instanceID}})
	return params
}

// agentCredential returns a credential that is long enough to join with. Each name gives another.
func agentCredential(name string) string {
	return strings.Repeat(name, 26)
}

// joinAgent joins the agent of the instance that was started with params.
func joinAgent(t *testing.T, m *state.Model, id machine.ID, params *launch.Params) *state.Agent {
	t.Helper()
	credential := agentCredential(string(id))
	require.NoError(t, m.Join(t.Context(), id, params.Agent.JoinSecret, credential))
	return m.Agent(id, credential)
}

// controllerPair is the controllers "a" and "b" on one database, with a watcher of machines on "b".
type controllerPair struct {
	location state.Location
	a        *state.State
	b        *state.State
	modelOnA *state.Model
	modelOnB *state.Model
	watcher  watcher.Watcher[machine.ID]
}

// newControllerPair returns a pair whose watcher has sent its first event. It skips the test on SQLite.
func newControllerPair(t *testing.T) controllerPair {
	t.Helper()
	if postgres == nil {
		t.Skip("SQLite has one controller")
	}
	pair := controllerPair{location: newLocation(t)}
	pair.a, pair.modelOnA = openController(t, pair.location, "a")
	pair.b, pair.modelOnB = openController(t, pair.location, "b")

	machines, err := pair.modelOnB.WatchMachines(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, worker.Stop(machines)) })
	<-machines.Changes()
	pair.watcher = machines
	return pair
}

// openController opens a database as the controller with the given name.
func openController(t *testing.T, location state.Location, name peer.Name) (*state.State, *state.Model) {
	t.Helper()
	return openState(t, state.Config{
		Location: location,
		Key:      make([]byte, state.KeySize),
		Self:     peer.Controller{Name: name},
	})
}

// The results with which the jobs of tests end.
var (
	succeeded = &job.Result{Status: job.Succeeded}
	failed    = &job.Result{Status: job.Failed}
)

// templateRef names the template of a stackFixture.
var templateRef = template.Ref{Name: "t"}

// templateSource returns a source to push. No engine runs in these tests, so its archive is not real.
func templateSource() template.Source {
	return template.Source{Archive: []byte{0}, Workdir: "."}
}

// importReport returns the last report of an import that has found a module.
func importReport(module template.Module) job.Report {
	return job.Report{Result: &job.Result{Status: job.Succeeded, Module: &module}}
}

// stateWithNoResource returns a Terraform state that has no resource, and no instance for any machine.
func stateWithNoResource(serial int) []byte {
	return stateWithMachine(serial, "")
}

// stateWithMachine returns a Terraform state whose output gives the instance of the machine "web".
func stateWithMachine(serial int, id instance.ID) []byte {
	return fmt.Appendf(nil, `{"version": 4, "lineage": "l", "serial": %d,
		"outputs": {"croft_machines": {"value": {"web": {"id": %q}}}}}`, serial, id)
}

// stateWithResource returns a Terraform state that has one resource.
func stateWithResource(serial int) []byte {
	return fmt.Appendf(nil, `{"version": 4, "lineage": "l", "serial": %d,
		"resources": [{"mode": "managed", "type": "vm", "name": "a", "instances": [{"attributes": {"id": "i-1"}}]}]}`, serial)
}

// stackFixture is a database with the stack "s", of the template "t". Its methods act as the stack's
// user and as its executor.
type stackFixture struct {
	t        *testing.T
	location state.Location
	st       *state.State
	term     *state.Term
	model    *state.Model
	stack    *state.Stack

	// executor claims the jobs. A test may change it between two claims.
	executor job.Executor
}

// newStackFixture returns a fixture whose template has been imported as the given module.
func newStackFixture(t *testing.T, module template.Module) *stackFixture {
	t.Helper()
	return newStackFixtureWithConfig(t, newConfig(t), module)
}

func newStackFixtureWithConfig(t *testing.T, cfg state.Config, module template.Module) *stackFixture {
	t.Helper()
	st, m := openState(t, cfg)
	f := &stackFixture{
		t:        t,
		location: cfg.Location,
		st:       st,
		term:     beginTerm(t, st),
		model:    m,
		stack:    m.Stack("s"),
		executor: job.Executor{
			Name:  "lab",
			Offer: job.Offer{Place: "here", Run: "first", Kinds: job.Kinds(), Downloads: true},
		},
	}

	importing := f.startImport(template.Engine{})
	f.report(importing, importReport(module))
	require.NoError(t, f.stack.Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: templateRef}}))
	return f
}

// startImport pushes the template again, and claims its import.
func (f *stackFixture) startImport(engine template.Engine) *job.Order {
	f.t.Helper()
	source := templateSource()
	source.Engine = engine
	_, err := f.st.PushTemplate(f.t.Context(), "", state.Push{Name: templateRef.Name, Source: source})
	require.NoError(f.t, err)
	return f.claim()
}

func (f *stackFixture) queue(kind job.Kind) job.ID {
	f.t.Helper()
	id, err := f.stack.Queue(f.t.Context(), "", state.NewJob{Kind: kind})
	require.NoError(f.t, err)
	return id
}

// claim returns the order of the next job, or nil if the executor gets none.
func (f *stackFixture) claim() *job.Order {
	f.t.Helper()
	order, err := f.st.ClaimJob(f.t.Context(), f.executor, rand.Text())
	require.NoError(f.t, err)
	return order
}

// queueAndClaim queues a job, and returns what claim does.
func (f *stackFixture) queueAndClaim(kind job.Kind) *job.Order {
	f.t.Helper()
	f.queue(kind)
	return f.claim()
}

// beginApply asks for the permission that an executor needs between a job's plan and its apply.
func (f *stackFixture) beginApply(order *job.Order) error {
	return f.st.Delivery(order.Pass).BeginApply(f.t.Context(), job.ApplyIntent{})
}

// startApplying returns a new job that has been permitted to apply.
func (f *stackFixture) startApplying() *job.Order {
	f.t.Helper()
	order := f.queueAndClaim(job.Apply)
	require.NoError(f.t, f.beginApply(order))
	return order
}

// runApply takes a job from the queue to its success, and has it deliver a Terraform state.
func (f *stackFixture) runApply(stateFile []byte) {
	f.t.Helper()
	order := f.startApplying()
	f.report(order, job.Report{State: stateFile, Result: succeeded})
}

// loseApply returns a job whose executor was lost while it applied. The stack is unlocked again.
func (f *stackFixture) loseApply() *job.Order {
	f.t.Helper()
	order := f.startApplying()
	require.NoError(f.t, f.term.Expire(f.t.Context(), job.Lease{Job: order.Job}))

	executorIsBack := func(job.Job) bool { return true }
	_, err := f.stack.Unlock(f.t.Context(), executorIsBack)
	require.ErrorIs(f.t, err, state.ErrConflict)

	executorIsAway := func(job.Job) bool { return false }
	_, err = f.stack.Unlock(f.t.Context(), executorIsAway)
	require.NoError(f.t, err)
	return order
}

func (f *stackFixture) report(order *job.Order, report job.Report) {
	f.t.Helper()
	_, err := f.st.Delivery(order.Pass).Report(f.t.Context(), report)
	require.NoError(f.t, err)
}

func (f *stackFixture) jobStatus(order *job.Order) job.Status {
	f.t.Helper()
	found, _, err := f.st.Job(f.t.Context(), order.Job)
	require.NoError(f.t, err)
	return found.Status
}

func (f *stackFixture) stackDetail() stack.Detail {
	f.t.Helper()
	detail, err := f.stack.Detail(f.t.Context())
	require.NoError(f.t, err)
	return detail
}

func (f *stackFixture) rollBackTo(version int) {
	f.t.Helper()
	_, err := f.stack.Rollback(f.t.Context(), "", version)
	require.NoError(f.t, err)
}

package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// A declaration is a machine that a stack's template declares.
type declaration struct {
	key     string
	machine machine.ID
	token   instance.Token
	armed   bool
	planned instance.ID
	sealed  []byte // the user data
}

const declarationFields = `key, machine, token, armed, planned, user_data`

func (d *declaration) columns() []any {
	return []any{&d.key, &d.machine, &d.token, &d.armed, &d.planned, &d.sealed}
}

func (t *stackTx) declarations() ([]declaration, error) {
	return rows(t.tx, (*declaration).columns, `SELECT `+declarationFields+` FROM declared WHERE stack = $1 ORDER BY key`, t.id)
}

// eachDeclared calls fn with each declaration, and its record or nil.
func (t *stackTx) eachDeclared(fn func(declaration, *record) error) error {
	all, err := t.declarations()
	if err != nil {
		return err
	}
	for _, d := range all {
		r, err := t.in.record(d.machine)
		if err != nil {
			return err
		}
		if err := fn(d, r); err != nil {
			return err
		}
	}
	return nil
}

func (t *stackTx) declaredMachines() (map[string]machine.ID, error) {
	ids := map[string]machine.ID{}
	return ids, t.eachDeclared(func(d declaration, r *record) error {
		if r != nil {
			ids[d.key] = r.ID
		}
		return nil
	})
}

// declare gives each key that is new an id and user data. That is stored, since
// an engine would replace the machine if one byte of it changed.
func (t *stackTx) declare(keys []string, controller launch.Controller) error {
	if t.Instance != nil {
		return nil // its machine has a record, and its settings have the user data
	}
	known, err := column[string](t.tx, `SELECT key FROM declared WHERE stack = $1`, t.id)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(known, key) })
	ids, err := t.in.takeIDs(machine.CloudOwner, len(keys))
	if err != nil {
		return err
	}
	insert := `INSERT INTO declared (stack, ` + declarationFields + `) VALUES ($1, ` + store.Parameters(2, declarationFields) + `)`
	for i, key := range keys {
		d := declaration{key: key, machine: ids[i], token: instance.NewToken()}
		agent := launch.Agent{Controller: controller, Model: t.model, Machine: d.machine, JoinSecret: t.joinSecret(d)}
		d.sealed = t.st.keys.seal(t.place("the user data "+d.key), []byte(agent.UserData()))
		if err := t.exec(insert, append([]any{t.id}, d.columns()...)...); err != nil {
			return err
		}
	}
	return nil
}

func (t *stackTx) joinSecret(d declaration) string {
	return t.st.keys.joinSecret(t.model, d.machine, d.token)
}

func (t *stackTx) userData(keys []string) (userData map[string]string, joinSecrets []string, err error) {
	userData = map[string]string{}
	if t.Instance != nil {
		for _, key := range keys {
			userData[key] = t.Instance.UserData
		}
		return userData, []string{t.Instance.JoinSecret}, nil
	}
	all, err := t.declarations()
	if err != nil {
		return nil, nil, err
	}
	for _, d := range all {
		data, err := t.st.keys.unseal(t.place("the user data "+d.key), d.sealed)
		if err != nil {
			return nil, nil, err
		}
		joinSecrets = append(joinSecrets, t.joinSecret(d))
		if slices.Contains(keys, d.key) {
			userData[d.key] = string(data)
		}
	}
	if len(userData) < len(keys) {
		return nil, nil, errors.New("the stack's machines were destroyed after the job was queued")
	}
	return userData, joinSecrets, nil
}

// prepareMachines gives each of the keys a record, so that its agent can join as
// soon as it runs, and arms the secret of each machine that the plan may replace.
func (t *stackTx) prepareMachines(keys []string, planned map[string]instance.ID) error {
	return t.eachDeclared(func(d declaration, r *record) error {
		id, listed := planned[d.key]
		switch {
		case !slices.Contains(keys, d.key):
			return nil
		case r == nil:
			return t.in.insert(inventory.Machine{
				ID: d.machine, Name: t.in.hostName(d.key, d.machine), Stack: t.Name, Attempt: inventory.Attempt{Token: d.token},
			})
		}
		if known := cmp.Or(r.Instance.ID, d.planned); !listed || (id != "" && (known == "" || known == id)) {
			return nil
		}
		return t.exec(`UPDATE declared SET armed = TRUE, planned = $2 WHERE token = $1`, d.token, id)
	})
}

func (t *modelTx) disarm(r *record) error {
	return t.exec(`UPDATE declared SET armed = FALSE WHERE token = $1`, r.Attempt.Token)
}

func (t *modelTx) armed(r *record) (bool, error) {
	return one[bool](t.tx, `SELECT armed FROM declared WHERE token = $1 UNION SELECT armed FROM attempts WHERE token = $1 AND armed`, r.Attempt.Token)
}

// expectNewAgent drops the agent of a declared machine whose instance is replaced.
// Its containers were inside the old one.
func (t *modelTx) expectNewAgent(r *record) error {
	r.agentHash, r.Instance.Since = "", t.now
	r.setAgent(machine.AgentPending, "")
	return t.restartContainers(r.ID)
}

// admitDeclared uses up the join that an apply has armed, if one has. The instance
// on record is then no longer the machine's.
func (t *modelTx) admitDeclared(r *record) error {
	if armed, err := t.armed(r); !armed {
		return err
	}
	if err := t.disarm(r); err != nil {
		return err
	}
	r.Instance = inventory.Instance{Status: instance.Pending}
	return t.expectNewAgent(r)
}

// settleMachines brings the records in line with the state that a job left.
func (t *stackTx) settleMachines(j *jobRow, outcome job.Status, current stack.State) error {
	if declared, err := t.declarations(); len(declared) == 0 {
		return err
	}
	source, err := t.template(j.Template)
	unknown := errors.Is(err, errors.NotFound) // it was removed while the job was lost
	if err != nil && !unknown {
		return err
	}
	origin, err := t.state(j.origin)
	if err != nil && !errors.Is(err, errors.NotFound) {
		return err
	}
	before, _ := origin.Machines()
	found, unusable := current.Machines()
	done := outcome == job.Succeeded
	whole := done && j.Options.Whole()
	var kept []string
	err = t.eachDeclared(func(d declaration, r *record) error {
		in, present := found[d.key]
		wanted := j.Kind == job.Apply && (unknown || slices.Contains(source.Machines, d.key))
		// A destroy takes the output away first, so its absence proves little.
		if !wanted && (whole || (!present && len(current.Resources) == 0)) {
			return nil
		}
		kept = append(kept, d.key)
		switch {
		case r == nil:
			return nil
		case present && (done || r.Instance.ID != "" || in.ID != before[d.key].ID):
			// After a failure, the output may still have an instance whose agent has been replaced.
			return t.in.fill(r, in, d.armed, done)
		case whole && unusable[d.key] != nil:
			r.setInstance(instance.Failed, text.Line(fmt.Sprintf("its entry in the output %s is of no use: %v", template.MachinesOutput, unusable[d.key])))
		case whole:
			r.setInstance(instance.Failed, "it is absent from the output "+template.MachinesOutput)
		case r.Instance.Status == instance.Pending:
			r.setInstance(instance.Failed, fmt.Sprintf("job %s ended before the output %s had it", j.ID, template.MachinesOutput))
		}
		return t.in.save(r)
	})
	if err != nil {
		return err
	}
	return t.dropDeclared(kept)
}

// fill records a declared machine's instance. After a failure the output may lag
// behind the instance, so a secret that is armed then stays so.
func (t *modelTx) fill(r *record, in instance.Instance, armed, done bool) error {
	in = provision.Tidy(in)
	replaced := armed && r.Instance.ID != in.ID
	if replaced {
		if err := t.expectNewAgent(r); err != nil {
			return err
		}
	}
	if replaced || done {
		if err := t.disarm(r); err != nil {
			return err
		}
	}
	// Two machines may swap their ids, and no two may have the same.
	err := t.exec(`UPDATE machines SET instance = '' WHERE instance = $3 AND instance <> '' AND owner = $2 AND model = $1`, t.UUID, r.Owner(), in.ID)
	if err != nil {
		return err
	}
	r.Instance.ID, r.Instance.Addresses = in.ID, in.Addresses
	r.setInstance(instance.Running, "")
	return t.save(r)
}

// dropDeclared removes the stack's machines, with their containers, but for some.
func (t *stackTx) dropDeclared(kept []string) error {
	return t.eachDeclared(func(d declaration, r *record) error {
		if slices.Contains(kept, d.key) {
			return nil
		}
		t.revision++ // a saved plan may have its user data
		if r != nil {
			r.Life = machine.Dead
			if err := t.in.removeWhole(r, "it went with its resources in stack "+t.Name); err != nil {
				return err
			}
		}
		return t.exec(`DELETE FROM declared WHERE stack = $1 AND key = $2`, t.id, d.key)
	})
}

// awaitAgents ends an apply once every agent has either started or missed its deadline.
func (t *stackTx) awaitAgents(j *jobRow) error {
	var waiting, late, faults []string
	var why string
	err := t.eachDeclared(func(d declaration, r *record) error {
		switch name := fmt.Sprintf("%s (%s)", d.key, d.machine); {
		case r == nil:
		case r.Instance.Status != instance.Running && j.Options.Whole():
			faults = append(faults, fmt.Sprintf("machine %s: %s", name, r.Instance.Message))
		case r.Instance.Status != instance.Running:
		case r.Agent.Status == machine.AgentPending:
			waiting = append(waiting, name)
		case r.Agent.Status == machine.AgentFailed:
			late, why = append(late, name), r.Agent.Message
		}
		return nil
	})
	if len(late) > 0 {
		faults = append(faults, fmt.Sprintf("machine %s: %s", text.Join(late), why))
	}
	switch {
	case err != nil:
		return err
	case len(waiting) > 0:
		j.Joining = true
		t.notify(topic{kind: leasesTopic})
		return t.remark(j, job.Info, "waiting for the agent of machine "+text.Join(waiting))
	case len(faults) > 0:
		return t.end(j, job.Failed, strings.Join(faults, "; "))
	}
	return t.end(j, job.Succeeded, "")
}

// saveAgent saves a record whose agent's status has changed, which an apply may
// be waiting for.
func (t *modelTx) saveAgent(r *record) error {
	if err := t.save(r); err != nil || r.Stack == "" {
		return err
	}
	waiting, err := one[bool](t.tx, `SELECT TRUE FROM machines WHERE model = $1 AND owner = $2 AND instance_status = $3 AND agent_status = $4 LIMIT 1`,
		t.UUID, r.Owner(), instance.Running, machine.AgentPending)
	if waiting || err != nil {
		return err
	}
	s, err := t.stack(r.Stack)
	if err != nil || s.Job == 0 {
		return err
	}
	j, err := t.job(s.Job)
	if err != nil || !j.Joining {
		return err
	}
	if err := s.awaitAgents(j); err != nil {
		return err
	}
	return s.saveStack()
}

func (t *modelTx) declaredError(r *record) error {
	return refuse(ErrConflict, "machine %s is declared by stack %s, and only that can replace or remove it; see: croft stack show %[2]s -m %[3]s", r.ID, r.Stack, t.Name)
}

package state

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
)

// MachineGroup is the machines of a model that stand alike.
type MachineGroup struct {
	Pool     string
	Instance instance.Status
	Agent    machine.AgentStatus
	Count    int
}

// Census counts the model's machines and containers.
func (m *Model) Census(ctx context.Context) ([]MachineGroup, error) {
	return reads(ctx, m.st, func(t *tx) ([]MachineGroup, error) {
		return rows(t, func(c *MachineGroup) []any { return []any{&c.Pool, &c.Instance, &c.Agent, &c.Count} },
			`SELECT pool, instance_status, agent_status, COUNT(*) FROM machines WHERE model = $1 GROUP BY 1, 2, 3`, m.uuid)
	})
}

// CountJobs counts the jobs on record.
func (st *State) CountJobs(ctx context.Context) (map[job.Status]int, error) {
	type count struct {
		status job.Status
		jobs   int
	}
	return reads(ctx, st, func(t *tx) (map[job.Status]int, error) {
		counts, err := rows(t, func(c *count) []any { return []any{&c.status, &c.jobs} }, `SELECT status, COUNT(*) FROM jobs GROUP BY status`)
		byStatus := map[job.Status]int{}
		for _, c := range counts {
			byStatus[c.status] = c.jobs
		}
		return byStatus, err
	})
}

// Package scripts runs a machine's scripts: setup, run and teardown. It is not offered to other
// programs.
//
// Each script has a script runner: a process of its own that holds the script's lock, spools its
// output, and records its start and its end on disk. So a script outlives the agent, and the next
// agent learns how the script fared.
//
// Begin with Host, which is the agent's side: it starts runners, signals them and reads their
// records. runner.go has the runner's side. An agent may meet the runners of an earlier release, so
// their files and signals must keep their meaning.
package scripts

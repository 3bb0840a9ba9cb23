// Package guarantees_test tests each guarantee of docs/explanation/guarantees.md against the cases that break
// provisioners. The tests run the real state and workers on the simulated cloud, in virtual time,
// so an hour of h.Pass takes milliseconds.
//
// A test's name begins with its guarantee, and most guarantees have a file of their own. Begin with
// one_instance_test.go. The faults that the tests inject are in faults_test.go.
//
// Machines are numbered from 0 in the order in which they are added, and instances from i-000001.
// A wait with a limit of 0, such as h.AwaitSaying(0, ...), asserts that its condition holds
// already. A pool's scripts, such as "ok", "fail 5s" and "deaf", are described at cluster.Host.
package guarantees_test

// Package jobs_test runs the real binary with the real engines, tofu and terraform.
//
// Each test has a fixture, which is a controller in a directory of its own. Begin with
// fixture_test.go, and then read the first test of stacks_test.go. What else the tests share is in
// the files whose names end in _helpers_test.go.
//
// Jobs are numbered from 1, and pushing a template is a job too. So the first plan or apply of most
// tests is job 2.
package jobs_test

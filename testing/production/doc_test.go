// Package production_test runs the real binary as a company would: with several controllers on
// PostgreSQL, a pooler, a load balancer, Prometheus's rules, a collector of traces, and a browser.
//
// Begin with home_helpers_test.go, which runs one controller, and then read observing_test.go. What
// else the tests share is in the other files whose names end in _helpers_test.go.
package production_test

// Package jobwire is package wire for templates, stacks and jobs, and follows its rules. It stands
// apart so that a machine's agent is built without the libraries that read HCL.
//
// Begin with executor.go, which has what a controller and its executors exchange.
package jobwire

// Package job describes the work that executors do, and what they and the controller tell each
// other about it. It is not offered to other programs.
//
// Begin with [Job], and then with the table in lifecycle.go, which has every step that a job can
// take. An executor gets an [Order] (order.go), and answers with [Report]s (report.go). Which
// executor may take a job is decided in matching.go and sandbox.go.
package job

// Package presence tracks in memory which agents and executors are connected, so that a heartbeat
// writes nothing to the database. It is not offered to other programs.
//
// Begin with Tracker for agents, and with Executors for executors. A connection is "local" if it is
// to this controller, and "remote" if it is to another that shares the database. peers.go has what
// controllers tell each other about their connections.
package presence

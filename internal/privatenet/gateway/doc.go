// Package gateway is the command "croft agent gateway", which connects one machine or job to the world
// without any rights on the host. It is not offered to other programs.
//
// The machine sends its Ethernet frames to this process. A TCP/IP stack inside the process, gVisor's,
// turns them into connections, and the process makes the same connections from the host, as any program
// could. Begin with [Run], and then read policy_linux.go, which says where a machine may connect.
package gateway

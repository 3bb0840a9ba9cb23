package view

import (
	"io"
	"strconv"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/text"
)

// Pool prints how one pool stands, and then its definition.
func Pool(w io.Writer, response *croftv1.GetPoolResponse) {
	pool := response.GetPool()
	var facts factSheet
	facts.add("Pool", pool.GetName())
	facts.add("Status", pool.GetStatus())
	facts.add("  message", pool.GetMessage())
	facts.add("Expires", formatTime(pool.GetExpires()))
	facts.add("Size", response.GetReason())
	facts.add("  ready", strconv.Itoa(int(pool.GetReady())))
	facts.add("  busy", strconv.Itoa(int(pool.GetBusy())))
	facts.add("  idle", strconv.Itoa(int(pool.GetIdle())))
	facts.add("  outdated", strconv.Itoa(int(pool.GetOutdated())))
	facts.add("Waiting", text.Count(int(pool.GetWaiting()), "job"))
	for _, key := range response.GetDefinition() {
		facts.add(key.GetName(), key.GetValue())
	}
	facts.print(w)
}

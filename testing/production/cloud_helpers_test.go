package production_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// brokenCloudScript is a plugin that starts nothing, and lists one stray instance. Its error and the
// stray's id both have HTML in them, which the dashboard must show as text.
const brokenCloudScript = `#!/bin/sh
request=$(cat)
field() { printf %s "$request" | sed "s/.*\"$1\":\"\([^\"]*\).*/\1/"; }
case $1 in
list) echo "{\"instances\": [{\"id\": \"<b>stray</b>\", \"tags\": {\"croft-controller\": \"$(field controller)\", \"croft-model\": \"$(field model)\", \"croft-owner\": \"cloud\"}}]}" ;;
*) echo '{"error": "no <img src=x onerror=alert(1)> here", "kind": "permanent", "created": false}'; exit 1 ;;
esac
`

// addFailingModel adds the model "failing" on a broken cloud, with one machine that cannot start.
func (h *home) addFailingModel() {
	h.t.Helper()
	program := h.write("cloud", brokenCloudScript)
	h.croft("cloud", "add", "broken", "--type=plugin", "program="+program)
	h.croft("model", "add", "failing", "--cloud=broken")
	h.croft("machine", "add", "-m", "failing")
}

// A fileCloud is the directory of the plugin testdata/cloud. It has an entry for each instance, and a
// journal of the plugin's calls.
type fileCloud struct {
	dir string
}

// firstStartAfter returns the time of the first request for an instance of a model that came after a
// moment. It returns false if there has been none.
func (c fileCloud) firstStartAfter(modelUUID string, after time.Time) (time.Time, bool) {
	journal, _ := os.ReadFile(filepath.Join(c.dir, "journal")) // It is missing until the first call.
	for line := range strings.Lines(string(journal)) {
		// A line has the Unix time in seconds, and then the call.
		timestamp, call, _ := strings.Cut(line, " ")
		seconds, _ := strconv.ParseFloat(timestamp, 64)
		calledAt := time.UnixMilli(int64(seconds * 1000))
		if calledAt.After(after) && strings.HasPrefix(call, "start "+modelUUID) {
			return calledAt, true
		}
	}
	return time.Time{}, false
}

// instanceIDs returns the sorted ids of the cloud's instances.
func (c fileCloud) instanceIDs() []string {
	ids, _ := fs.Glob(os.DirFS(c.dir), "vm-*") // The pattern is well formed.
	return ids
}

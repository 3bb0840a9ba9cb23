package terraform

import (
	"encoding/json"
	"strings"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// PlanText returns the engine's own rendering of a plan, masked, and within the limits of a diff.
//
// An engine takes a string of JSON apart, and so would show a secret in that form as many small
// values. Those are masked too, for each of the secrets that the plan's JSON has.
func PlanText(rendered, planJSON []byte, secrets []string, mask Mask) string {
	partsMasker := text.NewMasker(partsOfJSONSecrets(secrets, planJSON)...)

	var limited diffWriter
	for line := range strings.Lines(strings.Trim(string(rendered), "\n")) {
		if !limited.isFull() {
			line = cutValue(partsMasker.Mask(mask(strings.ToValidUTF8(strings.TrimSuffix(line, "\n"), "?"))))
		}
		limited.writeLine("%s", line)
	}
	return limited.String()
}

func partsOfJSONSecrets(secrets []string, planJSON []byte) []string {
	var parts []string
	for _, secret := range secrets {
		isStructured := strings.IndexAny(strings.TrimSpace(secret), "{[") == 0 && json.Valid([]byte(secret))
		if isStructured && text.NewMasker(secret).Finds(string(planJSON)) {
			parts = append(parts, template.SecretsIn(json.RawMessage(secret))...)
		}
	}
	return parts
}

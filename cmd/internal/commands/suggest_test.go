package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWrongWordSuggestsByMeaning(t *testing.T) {
	useNewHome(t)
	for commandLine, want := range map[string]string{
		"logs":            `did you mean "croft job logs" or "croft machine logs"?`,
		"logs 3 --follow": `unknown command "logs"; did you mean "croft job logs" or "croft machine logs"?`,
		"copy a b":        `did you mean "croft cp"?`,
		"ps":              `did you mean "croft status"?`,
		"scale web 3":     `did you mean "croft pool scale"?`,
		"stop":            `did you mean "croft down" or `,
		"machine delete":  `did you mean "croft machine remove"?`,
		"machine exec":    `did you mean "croft exec"?`,
		"pool stop":       `did you mean "croft agent stop" or "croft machine stop"?`,
		"apply -f a.yaml": "as in: croft apply FILE",
		"plan":            `did you mean "croft stack plan"?`,
		"pool create":     `did you mean "croft apply"?`,
		"token add":       `did you mean "croft token create"?`,
		"status --wach":   `unknown flag: --wach; did you mean "--watch"?`,
		"frobnicate":      ", wait, whoami\n",
	} {
		assertFails(t, commandLine, exitUsage, want)
	}
}

func TestEverySynonymNamesCommandsThatExist(t *testing.T) {
	for word, names := range synonyms {
		for _, name := range names {
			assert.NotEmpty(t, withName(descendantsOf(Tree()), []string{name}), "%s stands for %s", word, name)
		}
	}
}

func TestEveryTopLevelCommandIsListedUnderATask(t *testing.T) {
	for _, command := range subcommandsOf(Tree()) {
		assert.NotEmpty(t, command.GroupID, command.Name())
	}
}

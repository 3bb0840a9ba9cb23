package inventory_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
)

func TestSecretsAreReadAsTheyWereTyped(t *testing.T) {
	file := "\ufeff# mine\r\n\r\nexport A=a=b#c$HOME # note\r\nB = \"x \\\"y\\\" \\n\" # note\nC='one\ntwo'\nD=\n"
	want := model.Secrets{"A": "a=b#c$HOME", "B": `x "y" \n`, "C": "one\ntwo", "D": ""}
	if got, err := inventory.ParseSecrets("f", []byte(file)); err != nil || !maps.Equal(got, want) {
		t.Errorf("%q, %v", map[string]string(got), err)
	}
}

func TestSecretsStayPutInErrorsAndPrints(t *testing.T) {
	for file, want := range map[string]string{
		"A=1\nhunter2": "f:2: the line is not KEY=VALUE", "A='hunter2": "f:1: the value of A has no closing quote",
		"A=1\n\nA=hunter2": "f:3: key A is given twice", "A='x'hunter2": "f:1: the value of A goes on after its closing quote",
	} {
		if _, err := inventory.ParseSecrets("f", []byte(file)); err == nil || err.Error() != want {
			t.Errorf("%q gave %v", file, err)
		}
	}
	if printed := fmt.Sprintf("%v %#[1]v", struct{ S model.Secrets }{S: model.Secrets{"A": "hunter2"}}); strings.Contains(printed, "hunter2") {
		t.Error(printed)
	}
}

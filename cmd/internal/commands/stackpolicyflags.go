package commands

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/stack"
)

// addPolicyFlags gives a command a flag for each key of a stack's policy.
func addPolicyFlags(command *cobra.Command, f *stackEditFlags) {
	for _, o := range stack.PolicyOptions {
		usage := strings.ToLower(o.Doc[:1]) + strings.TrimSuffix(o.Doc[1:], ".")
		value := policyValue{option: o, edit: &f.edit}
		flag := command.Flags().VarPF(value, o.Name, "", usage)
		if value.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

// A policyValue is the pflag.Value of one key of a policy. Only a key whose flag is given is sent.
type policyValue struct {
	option option.Option[stack.Policy]
	edit   *croftv1.StackEdit
}

func (v policyValue) Set(typed string) error {
	if err := v.option.Field(new(stack.Policy)).Set(typed); err != nil {
		return err
	}
	if v.edit.Policy == nil {
		v.edit.Policy = map[string]string{}
	}
	v.edit.Policy[v.option.Name] = typed
	return nil
}

func (v policyValue) String() string { return v.edit.GetPolicy()[v.option.Name] }

func (v policyValue) Type() string {
	if _, isBool := v.option.Field(new(stack.Policy)).(option.Bool); isBool {
		return "bool"
	}
	return "string"
}

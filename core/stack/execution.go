package stack

import "github.com/croftworks/croft/core/option"

// Execution says where the plans and applies of a plain engine run.
type Execution bool

const (
	// Remote has them run as jobs, on an executor.
	Remote Execution = false
	// Local has them run where they are typed. Croft then keeps only the state and the lock.
	Local Execution = true
)

// Set implements option.Value.
func (e *Execution) Set(typed string) error {
	var word string
	if err := option.SetChoice(&word, typed, Remote.String(), Local.String()); err != nil {
		return err
	}
	*e = word == Local.String()
	return nil
}

func (e Execution) String() string {
	if e == Local {
		return "local"
	}
	return "remote"
}

package state

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/croftworks/croft/core/constraints"
)

// Each type here fits a field to a column, for reading and for writing alike.

// millis is a time in an integer column.
type millis struct{ *time.Time }

func (c millis) Value() (driver.Value, error) {
	if c.IsZero() {
		return int64(0), nil
	}
	return c.UnixMilli(), nil
}

func (c millis) Scan(src any) error {
	var n sql.NullInt64
	err := n.Scan(src)
	*c.Time = (time.Time{})
	if n.Int64 != 0 {
		*c.Time = time.UnixMilli(n.Int64)
	}
	return err
}

// nullable is a string in a column that has NULL for "".
type nullable struct{ s *string }

func (c nullable) Value() (driver.Value, error) {
	return sql.NullString{String: *c.s, Valid: *c.s != ""}.Value()
}

func (c nullable) Scan(src any) error {
	var s sql.NullString
	err := s.Scan(src)
	*c.s = s.String
	return err
}

// asJSON is a list or a map in a text column.
type asJSON struct{ v any }

func (c asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(c.v)
	return string(data), err
}

func (c asJSON) Scan(src any) error {
	var s string
	if err := (nullable{&s}).Scan(src); err != nil || s == "null" {
		return err
	}
	return json.Unmarshal([]byte(s), c.v)
}

// asConstraints is a set of constraints in a text column.
type asConstraints struct{ v *constraints.Value }

func (c asConstraints) Value() (driver.Value, error) { return c.v.String(), nil }

func (c asConstraints) Scan(src any) error {
	var s string
	if err := (nullable{&s}).Scan(src); err != nil || s == "" {
		return err
	}
	return c.v.UnmarshalText([]byte(s))
}

// parameters returns "$from, ..." with one parameter for each of the columns.
func parameters(from int, columns string) string {
	list := make([]string, strings.Count(columns, ",")+1)
	for i := range list {
		list[i] = fmt.Sprintf("$%d", from+i)
	}
	return strings.Join(list, ", ")
}

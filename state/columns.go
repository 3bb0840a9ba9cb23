package state

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Each type here fits a field to a column, for reading and for writing alike.

// A moment is a time as it is stored: in milliseconds, with 0 for never.
type moment int64

func momentOf(t time.Time) moment {
	if t.IsZero() {
		return 0
	}
	return moment(t.UnixMilli())
}

func (m moment) time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// millis is a time in an integer column.
type millis struct{ *time.Time }

func (c millis) Value() (driver.Value, error) { return int64(momentOf(*c.Time)), nil }

func (c millis) Scan(src any) error {
	var n sql.NullInt64
	err := n.Scan(src)
	*c.Time = moment(n.Int64).time()
	return err
}

// asText is a string of a named type. database/sql would take reflection to it.
type asText[S ~string] struct{ s *S }

func textOf[S ~string](s *S) asText[S] { return asText[S]{s} }

func (c asText[S]) Value() (driver.Value, error) { return string(*c.s), nil }

func (c asText[S]) Scan(src any) error {
	s, ok := src.(string)
	if *c.s = S(s); !ok {
		return fmt.Errorf("a %T is not text", src)
	}
	return nil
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
	s, ok := src.(string)
	if !ok {
		return fmt.Errorf("a %T is not text", src)
	}
	if s == "null" {
		return nil
	}
	return json.Unmarshal([]byte(s), c.v)
}

// parameters returns "$from, ..." with one parameter for each of the columns.
func parameters(from int, columns string) string {
	list := make([]string, strings.Count(columns, ",")+1)
	for i := range list {
		list[i] = fmt.Sprintf("$%d", from+i)
	}
	return strings.Join(list, ", ")
}

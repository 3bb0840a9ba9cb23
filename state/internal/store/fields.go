package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// A Field is a value in memory that is fitted to a column, for reading and for writing alike.
type Field interface {
	sql.Scanner
	driver.Valuer
}

// Timestamp is a time as it is stored: in milliseconds since 1970, with 0 for never.
type Timestamp int64

// NewTimestamp returns the stored form of a time.
func NewTimestamp(t time.Time) Timestamp {
	if t.IsZero() {
		return 0
	}
	return Timestamp(t.UnixMilli())
}

// Time returns the time that was stored.
func (t Timestamp) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t))
}

// Time fits a time to an integer column, as a Timestamp. NULL reads as the zero time.
func Time(target *time.Time) Field {
	return timeField{target: target}
}

type timeField struct{ target *time.Time }

func (f timeField) Value() (driver.Value, error) {
	return int64(NewTimestamp(*f.target)), nil
}

func (f timeField) Scan(source any) error {
	var milliseconds sql.NullInt64
	if err := milliseconds.Scan(source); err != nil {
		return err
	}
	*f.target = Timestamp(milliseconds.Int64).Time()
	return nil
}

// Text fits a string of a named type to a text column. It spares database/sql the
// reflection that it would use for such a type, which matters where many rows are read.
func Text[S ~string](target *S) Field {
	return textField[S]{target: target}
}

type textField[S ~string] struct{ target *S }

func (f textField[S]) Value() (driver.Value, error) {
	return string(*f.target), nil
}

func (f textField[S]) Scan(source any) error {
	text, ok := source.(string)
	if !ok {
		return fmt.Errorf("a %T is not text", source)
	}
	*f.target = S(text)
	return nil
}

// Nullable fits a string to a column that has NULL in place of the empty string.
func Nullable(target *string) Field {
	return nullableField{target: target}
}

type nullableField struct{ target *string }

func (f nullableField) Value() (driver.Value, error) {
	return sql.NullString{String: *f.target, Valid: *f.target != ""}.Value()
}

func (f nullableField) Scan(source any) error {
	var text sql.NullString
	if err := text.Scan(source); err != nil {
		return err
	}
	*f.target = text.String
	return nil
}

// JSON fits a value to a text column that holds it as JSON. To be read, the value must be a pointer.
func JSON(value any) Field {
	return jsonField{value: value}
}

type jsonField struct{ value any }

func (f jsonField) Value() (driver.Value, error) {
	encoded, err := json.Marshal(f.value)
	return string(encoded), err
}

func (f jsonField) Scan(source any) error {
	encoded, ok := source.(string)
	if !ok {
		return fmt.Errorf("a %T is not text", source)
	}
	if encoded == "null" {
		return nil
	}
	return json.Unmarshal([]byte(encoded), f.value)
}

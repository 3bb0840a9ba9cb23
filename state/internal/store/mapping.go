package store

import (
	"strconv"
	"strings"
)

// A Binding ties the name of a column, or of a key in JSON, to the variable that holds its value.
type Binding struct {
	name   string
	target any
}

// Bind returns a binding. The target is a pointer, or a Field.
func Bind(name string, target any) Binding {
	return Binding{name: name, target: target}
}

// Name returns the name of the column or key.
func (b Binding) Name() string {
	return b.name
}

// Target returns the pointer or the Field that holds the value.
func (b Binding) Target() any {
	return b.target
}

// A Mapping ties some columns to the fields of a T. It gives a statement both the names and the
// values of those columns, so that the two lists cannot fall out of step.
type Mapping[T any] struct {
	bind  func(*T) []Binding
	names string
	count int
}

// NewMapping returns the mapping that bind describes. Bind must always return the same names in
// the same order.
func NewMapping[T any](bind func(*T) []Binding) Mapping[T] {
	var names []string
	for _, binding := range bind(new(T)) {
		names = append(names, binding.name)
	}
	return Mapping[T]{bind: bind, names: strings.Join(names, ", "), count: len(names)}
}

// Names returns the list of the columns, such as "name, age".
func (m Mapping[T]) Names() string {
	return m.names
}

// Parameters returns a numbered parameter for each column, counting from first, such as "$3, $4".
func (m Mapping[T]) Parameters(first int) string {
	return parameters(first, m.count)
}

// Assignment returns what follows SET to update all the columns from the parameters that begin
// at first, such as "(name, age) = ($3, $4)".
func (m Mapping[T]) Assignment(first int) string {
	return "(" + m.names + ") = (" + m.Parameters(first) + ")"
}

// Arguments returns the arguments of a statement that writes a row: first the leading ones, and
// then the value of each column.
func (m Mapping[T]) Arguments(row *T, leading ...any) []any {
	arguments := make([]any, 0, len(leading)+m.count)
	arguments = append(arguments, leading...)
	for _, binding := range m.bind(row) {
		arguments = append(arguments, binding.target)
	}
	return arguments
}

// Targets returns the pointers into a row that the columns are read into.
func (m Mapping[T]) Targets(row *T) []any {
	return m.Arguments(row)
}

// All selects the columns, and returns every row. The SQL that it is given begins with FROM.
func (m Mapping[T]) All(q Querier, from string, args ...any) ([]T, error) {
	return Rows(q, m.Targets, m.selectFrom(from), args...)
}

// First is like All, but returns only the first row, or nil if there is none.
func (m Mapping[T]) First(q Querier, from string, args ...any) (*T, error) {
	return FirstRow(q, m.Targets, m.selectFrom(from), args...)
}

// Each is like All, but hands each row to visit. The row is only good until visit returns.
func (m Mapping[T]) Each(q Querier, visit func(*T), from string, args ...any) error {
	return eachRow(q, m.Targets, visit, m.selectFrom(from), args)
}

func (m Mapping[T]) selectFrom(from string) string {
	return "SELECT " + m.names + " " + from
}

// parameters returns a list of count numbered parameters, such as "$3, $4".
func parameters(first, count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = "$" + strconv.Itoa(first+i)
	}
	return strings.Join(list, ", ")
}

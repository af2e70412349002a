package config

import "fmt"

// Position is a place in a file. Line and Column start at 1.
type Position struct {
	File   string
	Line   int
	Column int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Problem is something wrong or doubtful in a file.
type Problem struct {
	Pos     Position
	Message string
}

func (p Problem) Error() string { return p.Pos.String() + ": " + p.Message }

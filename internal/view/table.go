package view

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const columnGap = 2

// table writes rows under the first one's headings. lastColor colours each cell of the last column.
// Where the stream is too narrow, it leaves out the optional columns, in order.
func (p *page) table(rows [][]string, optional []string, lastColor func(cell string) color) {
	last := len(rows[0]) - 1
	widths, total := make([]int, last+1), 0
	for i := range widths {
		for _, row := range rows {
			row[i] = cmp.Or(Clean(row[i]), "-")
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i])+columnGap)
		}
		total += widths[i]
	}
	var dropped []string
	for _, heading := range optional {
		if i := slices.Index(rows[0], heading); p.Width > 0 && total-columnGap > p.Width {
			total, widths[i], dropped = total-widths[i], 0, append(dropped, heading)
		}
	}
	for n, row := range rows {
		var line strings.Builder
		for i, width := range widths[:last] {
			if width > 0 {
				line.WriteString(row[i] + strings.Repeat(" ", width-utf8.RuneCountInString(row[i])))
			}
		}
		c := plain
		if n > 0 {
			c = lastColor(row[last])
		}
		p.WriteString(line.String() + p.paint(c, row[last]) + "\n")
	}
	if len(dropped) > 0 {
		p.paragraph(dim, "Left out to fit: ", strings.Join(dropped, ", ")+". A pipe or -o json shows all.")
	}
}

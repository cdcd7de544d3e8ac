package main

import (
	"fmt"
	"os"
	"strings"
)

// pageWidth is where a list goes on in another line.
const pageWidth = 110

// page gathers lines that may hold anyone's text.
type page struct{ text strings.Builder }

func (p *page) line(format string, arguments ...any) {
	p.text.WriteString(harmless(fmt.Sprintf(format, arguments...)) + "\n")
}

// section writes nothing if there are no lines.
func (p *page) section(title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	p.line("%s:", title)
	for _, line := range lines {
		p.line("  %s", line)
	}
	p.line("")
}

func (p *page) print() error {
	_, err := os.Stdout.WriteString(p.text.String())
	return err
}

// wrapList joins items with commas, and breaks lines only between them.
func wrapList(items []string) (lines []string) {
	for i, item := range items {
		switch last := len(lines) - 1; {
		case i == 0:
			lines = append(lines, item)
		case textWidth(lines[last])+textWidth(item) < pageWidth:
			lines[last] += ", " + item
		default:
			lines[last] += ","
			lines = append(lines, item)
		}
	}
	return lines
}

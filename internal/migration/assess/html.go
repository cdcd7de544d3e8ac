package assess

import (
	"bufio"
	"cmp"
	_ "embed"
	"html/template"
	"io"
)

//go:embed page.html
var pageSource string

// WriteHTML writes the whole report as one page that needs no network and no script.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	sections := r.sections()
	out := bufio.NewWriter(w)
	err = page.Execute(out, struct {
		Title    string
		Summary  section
		Sections []section
	}{r.title(), sections[0], sections[1:]})
	return cmp.Or(err, out.Flush())
}

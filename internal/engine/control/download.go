package control

import (
	"encoding/hex"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/format/rowtext"
	"github.com/levada-flow/levada/repository"
)

const previewBytes = 64 << 10

// withContent reads the flowfile in the path. Looking does not keep it from moving on.
func (d *Desk) withContent(r *http.Request, read func(*repository.Entry, io.ReadSeeker) error) error {
	q, err := d.queue(r.PathValue("queue"))
	if err != nil {
		return err
	}
	position, _ := hex.DecodeString(r.PathValue("position")) // nonsense is not found
	entry, err := q.At(string(position))
	if entry != nil {
		content := d.Repo.Read(entry.Content)
		defer content.Close()
		if err = read(entry, content); err == nil {
			return nil
		}
		// Content that was freed meanwhile looks damaged.
		if still, unknown := q.At(string(position)); still == nil && unknown == nil {
			err = nil
		}
	}
	if err == nil {
		err = api.Refuse(http.StatusNotFound, "the flowfile has left %s", q.Name)
	}
	return err
}

// preview has the rows of an Avro file, or else the start of the content as text.
type preview struct {
	rowtext.Page
	Text *string `json:"text,omitempty"`
}

func (d *Desk) preview(r *http.Request) (shown preview, err error) {
	offset, badOffset := api.Number(r, "offset", 0, 0, math.MaxInt64)
	limit, badLimit := api.Number(r, "limit", usualPage, 1, largestPage)
	if err := errors.Join(badOffset, badLimit); err != nil {
		return shown, err
	}
	err = d.withContent(r, func(entry *repository.Entry, content io.ReadSeeker) error {
		if rows, err := avro.NewReader(content); err == nil {
			shown.Page, err = rowtext.ReadPage(r.Context(), rows, offset, limit)
			return err
		}
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return err
		}
		start, err := io.ReadAll(io.LimitReader(content, previewBytes))
		shown.Page = rowtext.Page{Columns: []rowtext.Column{}, Rows: [][]*string{}, More: entry.Content.Size() > previewBytes}
		shown.Text = new(strings.ToValidUTF8(string(start), "\uFFFD"))
		return err
	})
	return shown, err
}

// format is a way to download content.
type format struct {
	mediaType, extension string
	write                func(out io.Writer, content io.ReadSeeker, r *http.Request) error
}

var (
	rawContent = format{"application/octet-stream", "", func(out io.Writer, content io.ReadSeeker, r *http.Request) error {
		offset, err := api.Number(r, "offset", 0, 0, math.MaxInt64)
		if err == nil {
			_, err = content.Seek(offset, io.SeekStart)
		}
		if err == nil {
			_, err = io.Copy(out, content)
		}
		return err
	}}
	jsonRows = format{"application/jsonl", ".jsonl", func(out io.Writer, content io.ReadSeeker, _ *http.Request) error {
		return rowtext.WriteJSON(out, content, nil)
	}}
	csvRows = format{"text/csv; charset=utf-8", ".csv", func(out io.Writer, content io.ReadSeeker, _ *http.Request) error {
		return rowtext.WriteCSV(out, content)
	}}
)

// download cuts the connection if it fails partway, so that half a file never passes for a whole one.
func (d *Desk) download(f format) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &begunWriter{Writer: w}
		err := d.withContent(r, func(entry *repository.Entry, content io.ReadSeeker) error {
			name := uuid.UUID(entry.ID).String() + f.extension
			if f.extension == "" && entry.Attributes["mime.type"] == avro.MimeType {
				name += ".avro"
			}
			w.Header().Set("Content-Type", f.mediaType)
			w.Header().Set("Content-Disposition", "attachment; filename="+name)
			return f.write(out, content, r)
		})
		if err != nil && !out.begun {
			api.Fail(w, err)
		} else if err != nil {
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	})
}

type begunWriter struct {
	io.Writer
	begun bool
}

func (w *begunWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}

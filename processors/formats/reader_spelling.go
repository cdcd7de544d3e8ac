package formats

import "github.com/levada-flow/levada/internal/format/cell"

// Spelling lets PutDatabaseRecord read text as the types of its columns.
func (r *csvReader) Spelling() cell.Spelling {
	options, _ := csvReadOptions(r.config, false) // Check has reported any error
	return options.Spelling
}

// Spelling is as for CSV.
func (r *jsonReader) Spelling() cell.Spelling { return r.options.Spelling }

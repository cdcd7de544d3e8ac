package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

// reachBucket makes one request, so that wrong credentials or a wrong name show at once.
func reachBucket(ctx context.Context, url string) (*bucket.Bucket, error) {
	location, err := bucket.Parse(url)
	if err != nil {
		return nil, err
	}
	target, err := bucket.Open(ctx, location, bucket.Options{})
	if err != nil {
		return nil, err
	}
	if _, err := migration.FirstObject(ctx, target); err != nil {
		return nil, errors.Join(err, target.Close())
	}
	return target, nil
}

// exportVerdict is the last word on an export that has ended.
func (s *migrationSummary) exportVerdict(held int64) string {
	var rows, objects int64
	tables := s.selected()
	for _, t := range tables {
		rows, objects = rows+t.Written, objects+t.Objects
	}
	written := fmt.Sprintf("%s, %s in %s", plural(int64(len(tables)), "table"), plural(rows, "row"), plural(objects, s.Export.Format+" file"))
	every := func(holds func(migration.TableReport) bool) bool {
		return !slices.ContainsFunc(tables, func(t migration.TableReport) bool { return !holds(t) })
	}
	switch faults := s.faults(held); {
	case s.Export.Manifest == "":
		return fmt.Sprintf("Finished with %s, so there is no manifest: %s.", faults, written)
	case faults != "":
		return fmt.Sprintf("Finished with %s: %s. The manifest is from before, and stays.", faults, written)
	case every(func(t migration.TableReport) bool { return t.ReadBack && t.Compared != nil }):
		written += ", read back and checked against the source"
	case every(func(t migration.TableReport) bool { return t.SourceRows != nil }):
		written += ", and the row counts agree"
	}
	return fmt.Sprintf("Complete: %s. Manifest: %s", written, s.Export.Manifest)
}

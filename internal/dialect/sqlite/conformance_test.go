package sqlite_test

import (
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect/dialecttest"
	"github.com/levada-flow/levada/internal/dialect/sqlite"
)

func TestConformance(t *testing.T) { dialecttest.Run(t, dbtest.SQLite, sqlite.Open) }

package database

import (
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

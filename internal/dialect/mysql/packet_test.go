package mysql

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
)

// The linker finds readRowPacket by its name alone.
func TestTheDriverIsOneWhoseSourceWasRead(t *testing.T) {
	module, err := os.ReadFile("../../../go.mod")
	must(t, err)
	if !strings.Contains(string(module), "github.com/go-sql-driver/mysql v1.11.0\n") {
		t.Error("the driver has changed: compare its readRowPacket with our declaration, then name the version here")
	}
}

func TestRandomRowsComeAsTheyWereWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	signed := func(bits int) func() string {
		return func() string { return fmt.Sprint(int64(random.Uint64()) >> (64 - bits)) }
	}
	unsigned := func(bits int) func() string {
		return func() string { return fmt.Sprint(random.Uint64() >> (64 - bits)) }
	}
	oneOf := func(texts ...string) func() string {
		return func() string { return texts[random.IntN(len(texts))] }
	}
	x := func(n int) string { return strings.Repeat("x", n) }
	types := []struct {
		sql  string
		next func() string
	}{
		{"TINYINT", signed(8)}, {"SMALLINT", signed(16)}, {"MEDIUMINT", signed(24)}, {"INT", signed(32)}, {"BIGINT", signed(64)},
		{"TINYINT UNSIGNED", unsigned(8)}, {"SMALLINT UNSIGNED", unsigned(16)}, {"MEDIUMINT UNSIGNED", unsigned(24)},
		{"INT UNSIGNED", unsigned(32)}, {"BIGINT UNSIGNED", unsigned(64)},
		{"MEDIUMTEXT", oneOf("", x(250), x(251), x(65535), x(65536))},
		{"DATETIME(6)", oneOf("2024-02-29 00:00:00", "2024-02-29 00:00:01", "1000-01-01 23:59:59.000001")},
		{"TIME(6)", oneOf("00:00:00", "00:00:01", "23:59:59.999999", "-00:00:00.000001", "100:00:00.000000")},
	}
	server := dbtest.MariaDB(t)
	conn := connect(t, server)
	// These cross each boundary of the bytes that mark NULLs.
	for _, width := range []int{1, 5, 6, 7, 13, 14, 15, 40} {
		picked, columns := make([]int, width), "id INT"
		for i := range picked {
			picked[i] = random.IntN(len(types))
			columns += fmt.Sprintf(", c%d %s", i, types[picked[i]].sql)
		}
		var lines, tuples []string
		for id := range 12 {
			cells := []string{fmt.Sprint(id)}
			for _, pick := range picked {
				if cells = append(cells, types[pick].next()); random.IntN(4) == 0 {
					cells[len(cells)-1] = "NULL"
				}
			}
			lines = append(lines, strings.Join(cells, "|"))
			tuples = append(tuples, strings.ReplaceAll("('"+strings.Join(cells, "','")+"')", "'NULL'", "NULL"))
		}
		name := fmt.Sprint("t", width)
		exec(t, conn, "CREATE TABLE "+name+" ("+columns+")", "INSERT INTO "+name+" VALUES "+strings.Join(tuples, ","))
		wantLines(t, show(query(t, conn, "SELECT * FROM "+name+" ORDER BY id")), lines...)
	}
}

func TestAPacketOfAnyOtherLengthIsMalformed(t *testing.T) {
	decoders := []decoder{{kind: record.Int, size: 2}, {kind: record.String}, {kind: record.Int, size: 4}, {kind: record.String}, {kind: record.Date}}
	packet := []byte("\x00\x10" + "\xfe\xff" + "\xfc\x02\x00ab" + "\xfe\x01\x00\x00\x00\x00\x00\x00\x00c" + "\x04\xe8\x07\x02\x1d")
	row := make(record.Row, len(decoders))
	if !decodePacket(packet, decoders, row) {
		t.Fatal("a sound packet was refused")
	}
	wantLines(t, show([]record.Row{row}), "-2|ab|NULL|c|2024-02-29")
	longer := append(packet, 0)
	for length := range len(longer) + 1 {
		if length != len(packet) && decodePacket(longer[:length], decoders, row) {
			t.Errorf("%d bytes of %d were accepted", length, len(packet))
		}
	}
}

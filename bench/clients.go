//go:build linux

package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/levada-flow/levada/internal/dbtest"
)

// pipe copies the table through the databases' own clients.
func (j copyJob) pipe() error {
	format := ""
	switch {
	case j.source.Engine == "mysql":
		format = " (NULL 'NULL')"
	case j.target.Engine == "postgres":
		format = " (FORMAT binary)"
	}
	reader := j.source.Client("-c", "COPY "+j.table+" TO STDOUT"+format)
	if j.source.Engine == "mysql" {
		reader = dump(j.source, "SELECT * FROM "+j.table)
	}
	writer := j.target.Client("-c", "COPY "+j.table+" FROM STDIN"+format)
	if j.target.Engine == "mysql" {
		// With an enclosing character, LOAD DATA reads the client's bare word NULL as NULL.
		enclosed := map[string]string{"mysql": ` FIELDS ENCLOSED BY '"'`}[j.source.Engine]
		writer = j.target.Client("--local-infile=1", "-e", "LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE "+j.table+" CHARACTER SET utf8mb4"+enclosed)
	}
	return connect(reader, writer)
}

// connect runs two commands, with the output of one as the input of the other.
func connect(reader, writer *exec.Cmd) error {
	out, in, err := os.Pipe()
	if err != nil {
		return err
	}
	reader.Stdout, writer.Stdin, reader.Stderr, writer.Stderr = in, out, os.Stderr, os.Stderr
	if err := errors.Join(reader.Start(), writer.Start(), in.Close(), out.Close()); err != nil {
		return err
	}
	return errors.Join(reader.Wait(), writer.Wait())
}

// dump prints a query's rows, in the same text from either client.
func dump(database *dbtest.Database, query string) *exec.Cmd {
	if database.Engine == "mysql" {
		return database.Client("--default-character-set=utf8mb4", "--quick", "-B", "-N", "-e", query)
	}
	return database.Client("-c", "COPY ("+query+") TO STDOUT (NULL 'NULL')")
}

// digest hashes every value of the table as the database's own client prints it.
func digest(database *dbtest.Database, table string) ([]byte, error) {
	columns := "*"
	if database.Engine == "postgres" && strings.HasPrefix(table, "orders") {
		// psql leaves out the trailing zeros that mariadb prints.
		columns = "id, customer_id, status, total, weight, to_char(placed_at, 'YYYY-MM-DD HH24:MI:SS.US'), ship_date, reference, note"
	}
	hash := sha256.New()
	client := dump(database, "SELECT "+columns+" FROM "+table+" ORDER BY id")
	client.Stdout, client.Stderr = hash, os.Stderr
	err := client.Run()
	return hash.Sum(nil), err
}

// sourceDigests are kept, as no source changes.
var sourceDigests = map[string][]byte{}

var errDifferent = errors.New("the target differs from the source")

func (j copyJob) compare() (err error) {
	key := j.source.Engine + j.table
	if sourceDigests[key] == nil {
		if sourceDigests[key], err = digest(j.source, j.table); err != nil {
			return err
		}
	}
	got, err := digest(j.target, j.table)
	if err == nil && !bytes.Equal(got, sourceDigests[key]) {
		err = fmt.Errorf("%s: %w", j, errDifferent)
	}
	return err
}

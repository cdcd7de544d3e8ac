package oracle

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/network"

	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
)

// Fake is the scripted driver with the answers of an empty Oracle 19c.
type Fake struct {
	scripted.Server
	URL string
	SCN atomic.Int64
	// cutShort and noData are what the driver's internals are to say.
	cutShort, noData atomic.Bool

	mu sync.Mutex
	// fetches has each number of rows that a round trip was set to.
	fetches []int
	tables  map[string]*FakeTable
}

var (
	fakes     sync.Map
	fakeCount atomic.Int32
)

func init() {
	tick = 6 * time.Millisecond
	real := login
	login = func(l *link) (driver.Conn, internals, error) {
		f, found := fakes.Load(l.db.config.address)
		if !found {
			return real(l)
		}
		conn, err := f.(*Fake).Connect(context.Background())
		return conn, f.(*Fake), err
	}
}

// Ora is an error as the driver gives it.
func Ora(code int, text string) error {
	return &network.OracleError{ErrCode: code, ErrMsg: fmt.Sprintf("ORA-%05d: %s\n", code, text)}
}

// Texts is a result whose cells are parted by "|". An empty one is NULL.
func Texts(rows ...string) (reply scripted.Reply) {
	for _, row := range rows {
		var cells []driver.Value
		for cell := range strings.SplitSeq(row, "|") {
			if cells = append(cells, nil); cell != "" {
				cells[len(cells)-1] = strings.ReplaceAll(cell, "¦", "|")
			}
		}
		reply.Rows, reply.Columns = append(reply.Rows, cells), make([]scripted.Column, len(cells))
	}
	return reply
}

func NewFake(t testing.TB) *Fake {
	address := fmt.Sprintf("fake%d.invalid:1", fakeCount.Add(1))
	f := &Fake{URL: "oracle://app:secret@" + address + "/pdb", tables: map[string]*FakeTable{}}
	fakes.Store(address, f)
	t.Cleanup(func() { fakes.Delete(address) })
	f.SCN.Store(1000)
	f.Always(`^(ALTER SESSION|SAVEPOINT|ROLLBACK TO|LOCK TABLE|SET TRANSACTION)|FROM (all_|user_)`, scripted.Reply{})
	f.Always(`FROM redaction_policies|FROM gv\$session`, scripted.Reply{Err: Ora(942, "table or view does not exist")})
	f.facts("19.0.0.0.0|AL32UTF8|AL16UTF16", "CREATE TABLE")
	f.Always(`'CON_NAME'`, Texts("PDB|ORCL"))
	f.Always(`'CON_DBID'`, Texts("42"))
	f.Always(`VARCHAR2\(4001`, scripted.Reply{Err: Ora(910, "specified length too long for its datatype")})
	f.Always(`thirty_bytes|FROM dual AS OF`, Texts("1"))
	f.On(`current_scn FROM`, func(scripted.Call) scripted.Reply { return Texts(fmt.Sprint(f.SCN.Load())) })
	return f
}

func (f *Fake) facts(versionAndCharsets, privileges string) {
	f.Always(`product_component_version`, Texts(versionAndCharsets+"|APP|APP|1|77|900|"+privileges))
}

// Database opens it, with more for its URL.
func (f *Fake) Database(t testing.TB, more string) dialect.Database {
	db, err := Open(f.URL+more, dialect.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Sent returns the statements in which a regular expression is found.
func (f *Fake) Sent(pattern string) (statements []string) {
	wanted := regexp.MustCompile("(?s)" + pattern)
	for _, call := range f.Calls() {
		if wanted.MatchString(call.SQL) {
			statements = append(statements, call.SQL)
		}
	}
	return statements
}

var (
	sizesOfType = regexp.MustCompile(`\((\d+)(?:,(-?\d+))?\)`)
	wireNumbers = map[string]goora.TNSType{
		"VARCHAR2": 1, "NVARCHAR2": 1, "NUMBER": 2, "FLOAT": 2, "LONG": 8, "ROWID": 11, "DATE": 12, "RAW": 23, "LONG RAW": 24, "CHAR": 96, "NCHAR": 96,
		"BINARY_FLOAT": 100, "BINARY_DOUBLE": 101, "CLOB": 112, "NCLOB": 112, "BLOB": 113, "BFILE": 114, "JSON": 113, "BLOB IS JSON": 113,
		"TIMESTAMP": 180, "TIMESTAMP WITH TIME ZONE": 181, "INTERVAL YEAR TO MONTH": 182, "INTERVAL DAY TO SECOND": 183,
		"UROWID": 208, "TIMESTAMP WITH LOCAL TIME ZONE": 231, "BOOLEAN": 2,
	}
)

// columns describes a scripted column, whose Type is in SQL, as the driver's ParameterInfo.load would.
func (f *Fake) columns(_ driver.Stmt, result driver.Rows) (described []goora.ParameterInfo) {
	for i, column := range result.Columns() {
		sql := result.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)
		name, sizes := sizesOfType.ReplaceAllString(sql, ""), append(sizesOfType.FindAllStringSubmatch(sql, -1), []string{"", "", ""})
		size := toInt(sizes[0][1])
		info := goora.ParameterInfo{Name: column, DataType: cmp.Or(wireNumbers[name], goora.XMLType), MaxLen: size, MaxCharLen: size, IsJson: strings.HasSuffix(name, "JSON")}
		switch {
		case info.DataType == goora.XMLType:
			info.TypeName = name
		case name == "FLOAT" || name == "BOOLEAN" || sql == "NUMBER":
			info.Precision, info.Scale = 38, 0xff
		case name == "NUMBER":
			info.Precision, info.Scale = uint8(size), uint8(toInt(sizes[0][2]))
		case strings.HasPrefix(name, "TIMESTAMP"):
			info.Scale = uint8(size)
		case strings.HasPrefix(name, "INTERVAL"):
			info.Precision, info.Scale = uint8(size), uint8(toInt(sizes[1][1]))
		case name[0] == 'N':
			info.CharsetForm = 2
		}
		described = append(described, info)
	}
	return described
}

func (f *Fake) prefetch(rows int, _ configurations.LobFetch) { f.pace(nil, rows) }

func (f *Fake) pace(_ driver.Stmt, rows int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetches = append(f.fetches, rows)
}

func (f *Fake) unfinished(driver.Stmt) bool { return f.cutShort.Load() }

func (f *Fake) foundNoData() bool { return f.noData.Swap(false) }

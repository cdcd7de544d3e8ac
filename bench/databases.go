//go:build linux

package main

import (
	"embed"
	"fmt"
	"log"
	"regexp"
	"strings"

	"github.com/levada-flow/levada/internal/dbtest"
)

//go:embed tables
var tableFiles embed.FS

var engineNames = map[string]string{"postgres": "PostgreSQL", "mysql": "MariaDB"}

// databases has one durable server of each engine, with a source and a target
// database. Each thing is made when it is first needed.
type databases struct {
	sources, targets map[string]*dbtest.Database
	filled           map[string]bool
	logged           bool
}

func (d *databases) start(engine string) error {
	if d.sources == nil {
		d.sources, d.targets, d.filled = map[string]*dbtest.Database{}, map[string]*dbtest.Database{}, map[string]bool{}
	}
	if d.sources[engine] != nil {
		return nil
	}
	start := map[string]func(dbtest.Settings) (*dbtest.Server, error){"postgres": dbtest.StartPostgres, "mysql": dbtest.StartMariaDB}[engine]
	if start == nil {
		return fmt.Errorf("there is no engine %q", engine)
	}
	// The larger packet is for the one large value.
	extra := map[string]map[string]string{"mysql": {"max_allowed_packet": "1G"}}[engine]
	server, err := start(dbtest.Settings{Durable: true, Logged: d.logged, Extra: extra})
	if err != nil {
		return err
	}
	if d.sources[engine], err = server.NewDatabase(); err != nil {
		return err
	}
	d.targets[engine], err = server.NewDatabase()
	return err
}

func (d *databases) stop() {
	for _, database := range d.sources {
		database.Server.Stop()
	}
}

// copyJob is one table and one direction.
type copyJob struct {
	table          string
	source, target *dbtest.Database
	// whole says that the copy makes the table and its key itself.
	whole bool
}

func (j copyJob) String() string {
	return fmt.Sprintf("%s, %s → %s", j.table, engineNames[j.source.Engine], engineNames[j.target.Engine])
}

// pair starts the servers of a route such as "mysql-postgres".
func (d *databases) pair(table, route string) (copyJob, error) {
	from, to, _ := strings.Cut(route, "-")
	for _, engine := range []string{from, to} {
		if err := d.start(engine); err != nil {
			return copyJob{}, err
		}
	}
	return copyJob{table: table, source: d.sources[from], target: d.targets[to]}, nil
}

// job also fills the source table.
func (d *databases) job(table, route string) (copyJob, error) {
	job, err := d.pair(table, route)
	if err != nil || d.filled[job.source.Engine+table] {
		return job, err
	}
	log.Println("filling", table, "on", engineNames[job.source.Engine])
	d.filled[job.source.Engine+table] = true
	script, err := tableScript(table, job.source.Engine)
	if err != nil {
		return job, err
	}
	client := job.source.Client()
	client.Stdin = strings.NewReader(script)
	if output, err := client.CombinedOutput(); err != nil {
		return job, fmt.Errorf("%w: %s", err, output)
	}
	return job, nil
}

// tenfold is ten copies of orders, which must be filled first. It is for PostgreSQL.
const (
	tenfold       = "orders_tenfold"
	tenfoldScript = `DROP TABLE IF EXISTS orders_tenfold;
CREATE TABLE orders_tenfold (%s);
INSERT INTO orders_tenfold
SELECT id + n * 9000003, customer_id, status, total, weight, placed_at, ship_date, reference, note
FROM generate_series(0, 9) n, LATERAL (SELECT * FROM orders WHERE n >= 0 OFFSET 0) o;
ALTER TABLE orders_tenfold ADD PRIMARY KEY (id);
VACUUM ANALYZE orders_tenfold;`
)

var columnList = regexp.MustCompile(`(?s)CREATE TABLE \w+ \((.*?)\);`)

func tableScript(table, engine string) (string, error) {
	if table == tenfold {
		script, err := tableScript("orders", engine)
		if err != nil {
			return "", err
		}
		columns := strings.Replace(columnList.FindStringSubmatch(script)[1], " PRIMARY KEY", " NOT NULL", 1)
		return fmt.Sprintf(tenfoldScript, columns), nil
	}
	script, err := tableFiles.ReadFile("tables/" + table + "." + engine + ".sql")
	return string(script), err
}

var createTable = regexp.MustCompile(`(?s)DROP TABLE.*?CREATE TABLE.*?;`)

// emptyTarget makes the target table anew and lets the servers catch up. On
// PostgreSQL the table has no primary key until addKey.
func (j copyJob) emptyTarget() error {
	script, err := tableScript(j.table, j.target.Engine)
	if err != nil {
		return err
	}
	create := createTable.FindString(script)
	if j.target.Engine == "postgres" {
		create = strings.Replace(create, " PRIMARY KEY", " NOT NULL", 1)
	}
	if j.whole {
		create = "DROP TABLE IF EXISTS " + j.table + "; DROP TABLE IF EXISTS levada_ledger"
	}
	if err := j.target.Run(create); err != nil {
		return err
	}
	return j.checkpoint()
}

func (j copyJob) checkpoint() error {
	for _, database := range []*dbtest.Database{j.source, j.target} {
		if database.Engine == "postgres" {
			if err := database.Admin().Run("CHECKPOINT"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j copyJob) addKey() error {
	if j.target.Engine != "postgres" || j.whole {
		return nil
	}
	return j.target.Run("ALTER TABLE " + j.table + " ADD PRIMARY KEY (id)")
}

// dropTarget keeps a server's background work on the table out of later timings.
func (j copyJob) dropTarget() error { return j.target.Run("DROP TABLE " + j.table) }

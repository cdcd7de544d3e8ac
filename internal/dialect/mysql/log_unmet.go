package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// inspection collects what a stream lacks.
type inspection struct {
	*link
	tables   []schema.TableName
	settings map[string]string
	account  string
	unmet    []dialect.Requirement
}

func (i *inspection) lack(what, fix string) {
	i.unmet = append(i.unmet, dialect.Requirement{What: what, Fix: fix})
}

func (b binlog) Unmet(ctx context.Context, stream dialect.Stream, keys map[schema.TableName][]string) ([]dialect.Requirement, error) {
	l, err := b.db.connectInTime(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	i := &inspection{link: l}
	var keyless []schema.TableName
	for _, table := range stream.Tables {
		key, listed := keys[table]
		if table.Schema == "" {
			table.Schema = b.db.config.DBName
		}
		if i.tables = append(i.tables, table); listed && len(key) == 0 {
			keyless = append(keyless, table)
		}
	}
	if i.account, err = l.account(ctx); err != nil {
		return nil, err
	}
	for _, check := range []func(context.Context) error{i.checkSettings, i.checkReplica, i.checkAccess, i.checkColumns} {
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	if err := i.checkTables(ctx, keyless); err != nil {
		return nil, err
	}
	return i.unmet, nil
}

// account is the user as a GRANT names it.
func (l *link) account(ctx context.Context) (string, error) {
	found, err := l.texts(ctx, "SELECT CURRENT_USER()")
	if err != nil {
		return "", err
	}
	at := max(strings.LastIndexByte(found[0][0], '@'), 0)
	return quotePlainly(found[0][0][:at]) + "@" + quotePlainly(strings.TrimPrefix(found[0][0][at:], "@")), nil
}

func restartWith(option string) string {
	return "put " + option + " under [mysqld] in the server's option file, and restart it"
}

func (s server) assign(name, value string) string {
	return s.pick("SET GLOBAL ", "SET PERSIST ") + name + " = " + value
}

func (i *inspection) checkSettings(ctx context.Context) (err error) {
	const day, week = 86400, 7 * 86400
	i.settings, err = i.link.settings(ctx, "log_bin", "binlog_format", "binlog_row_image", "binlog_row_metadata", "binlog_row_value_options",
		"gtid_mode", "binlog_expire_logs_seconds", "binlog_expire_logs_auto_purge", "log_slave_updates", "log_replica_updates", "lower_case_table_names")
	if err != nil {
		return err
	}
	if i.settings["log_bin"] != "ON" {
		i.lack("the binary log is on", restartWith("log_bin = binlog"))
	}
	for _, wanted := range [][2]string{
		{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_metadata", "FULL"}, {"binlog_row_value_options", ""},
	} {
		// FULL_NODUP would leave out unchanged columns.
		if name, value := wanted[0], wanted[1]; !strings.EqualFold(i.settings[name], value) {
			i.lack(name+" is "+quoteText(value), i.server.assign(name, quoteText(value)))
		}
	}
	// The mode moves one step at a time.
	modes := []string{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"}
	if steps := modes[slices.Index(modes, i.settings["gtid_mode"])+1:]; !i.server.mariaDB && len(steps) > 0 {
		i.lack("gtid_mode is ON", "SET PERSIST enforce_gtid_consistency = ON; "+
			dialect.JoinWith(steps, "; ", func(mode string) string { return i.server.assign("gtid_mode", mode) }))
	}
	if kept, _ := strconv.Atoi(i.settings["binlog_expire_logs_seconds"]); kept > 0 && kept < day && i.settings["binlog_expire_logs_auto_purge"] != "OFF" {
		i.lack("the binary log is kept for a day or more", i.server.assign("binlog_expire_logs_seconds", strconv.Itoa(week)))
	}
	return nil
}

func (i *inspection) checkReplica(ctx context.Context) error {
	if i.settings["log_slave_updates"] == "ON" || i.settings["log_replica_updates"] == "ON" {
		return nil
	}
	sources, err := i.texts(ctx, i.server.pick("SHOW ALL SLAVES STATUS", "SHOW REPLICA STATUS"))
	if dialect.CauseOf(err) == dialect.Denied {
		sources, err = i.texts(ctx, "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value <> '0'")
	}
	if len(sources) > 0 {
		i.lack("this replica logs the changes that it receives", restartWith(i.server.pick("log_slave_updates", "log_replica_updates")+" = ON"))
	}
	return err
}

// checkAccess tries what it needs, so that a right counts however the user came by it.
func (i *inspection) checkAccess(ctx context.Context) error {
	grant := func(privilege string) { i.lack("the user has "+privilege, "GRANT "+privilege+" ON *.* TO "+i.account) }
	status, err := i.texts(ctx, i.server.pick("SHOW MASTER STATUS", "SHOW BINARY LOG STATUS"))
	if dialect.CauseOf(err) == dialect.BadStatement { // before MySQL 8.2
		status, err = i.texts(ctx, "SHOW MASTER STATUS")
	}
	if dialect.CauseOf(err) == dialect.Denied {
		grant(i.server.pick("BINLOG MONITOR", "REPLICATION CLIENT"))
	} else if err != nil {
		return err
	} else if len(status) > 0 {
		i.checkFilters(status[0][2], status[0][3])
	}
	head, err := i.logged(ctx)
	if err != nil {
		return err
	}
	feed, err := i.openFeed(ctx, head, passerBy)
	switch {
	case err == nil:
		return feed.Close()
	case dialect.CauseOf(err) == dialect.Denied:
		grant("REPLICATION SLAVE")
	case len(i.unmet) == 0 && !errors.Is(err, dialect.ErrPurged):
		return err
	}
	return ctx.Err()
}

func (i *inspection) checkFilters(only, ignored string) {
	lists := func(list, name string) bool {
		if i.settings["lower_case_table_names"] != "0" {
			list, name = strings.ToLower(list), strings.ToLower(name)
		}
		return strings.Contains(","+list+",", ","+name+",")
	}
	for _, name := range schemasOf(i.tables) {
		what := "the binary log has the changes of database " + name
		if only != "" && !lists(only, name) {
			i.lack(what, restartWith("binlog_do_db = "+name))
		} else if only == "" && lists(ignored, name) {
			i.lack(what, "take binlog_ignore_db = "+name+" out of the server's option file, and restart it")
		}
	}
}

// eachOfStream visits the rows of a query whose first two columns name a table of the stream.
func (i *inspection) eachOfStream(ctx context.Context, sql string, visit func(table schema.TableName, row []string)) error {
	wanted := map[schema.TableName]bool{}
	for _, table := range i.tables {
		wanted[table] = true
	}
	for _, name := range schemasOf(i.tables) {
		found, err := i.texts(ctx, sql+" TABLE_SCHEMA = "+quoteText(name))
		if err != nil {
			return err
		}
		for _, row := range found {
			if table := (schema.TableName{Schema: row[0], Name: row[1]}); wanted[table] {
				visit(table, row[2:])
			}
		}
	}
	return nil
}

func (i *inspection) checkColumns(ctx context.Context) error {
	return i.eachOfStream(ctx, "SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, MAXLEN FROM information_schema.COLUMNS "+
		"LEFT JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME) WHERE", func(table schema.TableName, row []string) {
		column := fmt.Sprintf("column %s of %s", row[0], table)
		if widest, _ := strconv.Atoi(row[3]); !newCharset(row[2], widest).convertible() {
			i.lack(column+" has a character set that can be read from the log, which "+row[2]+" cannot",
				"ALTER TABLE "+quoteTable(table)+" CONVERT TO CHARACTER SET utf8mb4")
		}
		if strings.HasSuffix(row[1], "/* mariadb-5.3 */") {
			i.lack(column+" is stored in the current format", "SET GLOBAL mysql56_temporal_format = ON; ALTER TABLE "+quoteTable(table)+" FORCE")
		}
	})
}

// checkTables includes what a view needs to see the keyless ones exactly.
func (i *inspection) checkTables(ctx context.Context, keyless []schema.TableName) error {
	err := i.eachOfStream(ctx, "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, ENGINE IN ("+transactionalEngines+") FROM information_schema.TABLES WHERE",
		func(table schema.TableName, row []string) {
			if row[0] == systemVersioned {
				i.lack("table "+table.String()+" has no system versioning, whose history the log mixes with its rows",
					"leave the table out, or give up its history: ALTER TABLE "+quoteTable(table)+" DROP SYSTEM VERSIONING")
			}
			if row[1] != "1" && slices.Contains(keyless, table) {
				i.lack("table "+table.String()+", which has no key, can be read in a snapshot", "ALTER TABLE "+quoteTable(table)+" ENGINE = InnoDB")
			}
		})
	if err != nil || i.server.mariaDB { // where one reader needs no lock
		return err
	}
	for _, name := range schemasOf(keyless) {
		// The right is checked before the table is looked for, so nothing is locked.
		_, err := i.exec(ctx, lockForReading([]schema.TableName{{Schema: name, Name: unknownName}}))
		if hasNumber(err, errDatabaseDenied) {
			i.lack("the user may briefly lock the tables of "+name+" that have no key", grantLocks(name, i.account))
		} else if err != nil && dialect.CauseOf(err) == dialect.Transient {
			return err
		}
	}
	return nil
}

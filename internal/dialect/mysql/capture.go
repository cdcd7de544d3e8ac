package mysql

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

var globalGrant = regexp.MustCompile(`^GRANT ([A-Z_, ]+) ON \*\.\* TO `)

func (c *conn) Capture(ctx context.Context) (needs []dialect.Requirement, err error) {
	err = c.do(ctx, func() error {
		settings, err := c.link.settings(ctx, "log_bin", "binlog_format", "binlog_row_image", "binlog_row_metadata",
			"gtid_mode", "binlog_expire_logs_seconds")
		if err != nil {
			return err
		}
		grants, err := c.link.texts(ctx, "SHOW GRANTS")
		var privileges []string
		for _, grant := range grants {
			if match := globalGrant.FindStringSubmatch(grant[0]); match != nil {
				privileges = append(privileges, strings.Split(match[1], ", ")...)
			}
		}
		needs = captureNeeds(settings, privileges, c.link.server)
		return err
	})
	return needs, err
}

func captureNeeds(settings map[string]string, privileges []string, s server) (needs []dialect.Requirement) {
	need := func(what string, met bool, fix string) {
		if met {
			fix = ""
		}
		needs = append(needs, dialect.Requirement{What: what, Met: met, Fix: fix})
	}
	setting := func(name, wanted string) {
		need(name+" is "+wanted, strings.EqualFold(settings[name], wanted), "set "+name+" = "+wanted+" on the server")
	}
	privilege := func(name string) {
		need("the user has "+name, slices.Contains(privileges, name) || slices.Contains(privileges, "ALL PRIVILEGES"),
			"GRANT "+name+" ON *.* TO the user")
	}
	need("the binary log is on", settings["log_bin"] == "ON", "restart the server with log_bin")
	setting("binlog_format", "ROW")
	setting("binlog_row_image", "FULL")
	setting("binlog_row_metadata", "FULL")
	const day = 86400
	kept, _ := strconv.Atoi(settings["binlog_expire_logs_seconds"]) // 0 is for ever
	need("the binary log is kept for a day or more", kept == 0 || kept >= day,
		"set binlog_expire_logs_seconds to more than the copy will take")
	privilege("REPLICATION SLAVE")
	if s.mariaDB {
		privilege("BINLOG MONITOR")
	} else {
		privilege("REPLICATION CLIENT")
		setting("gtid_mode", "ON")
	}
	return needs
}

package dbtest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

var mariadbDirs = []string{
	"/usr/sbin", "/usr/libexec", "/opt/homebrew/opt/mariadb*/bin", "/usr/local/opt/mariadb*/bin",
}

// mariadb also runs MySQL, which has no installer.
type mariadb struct{ server, installer, shell string }

// StartMariaDB starts a MariaDB server. LEVADA_MYSQL_BIN may name the directory
// of its binaries, or of MySQL's.
func StartMariaDB(settings Settings) (*Server, error) {
	const variable = "LEVADA_MYSQL_BIN"
	m := mariadb{
		server: findProgram(variable, mariadbDirs, "mariadbd", "mysqld"),
		shell:  findProgram(variable, mariadbDirs, "mariadb", "mysql"),
	}
	missing := fmt.Errorf("MariaDB is %w: run `apt-get install mariadb-server` or `brew install mariadb`, "+
		"or set %s to the directory of its server and client", ErrNotInstalled, variable)
	if m.server == "" || m.shell == "" {
		return nil, missing
	}
	version, err := cleanCommand(m.server, "--no-defaults", "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", m.server, err)
	}
	if bytes.Contains(version, []byte("MariaDB")) {
		if m.installer = findProgram(variable, mariadbDirs, "mariadb-install-db"); m.installer == "" {
			return nil, missing
		}
	}
	return (&Server{Engine: "mysql", product: m, settings: settings}).start()
}

// IsMariaDB tells MariaDB from MySQL, which has the same Engine.
func (s *Server) IsMariaDB() bool {
	m, ok := s.product.(mariadb)
	return ok && m.installer != ""
}

// IsMySQL says that the server is MySQL itself, which lacks some of MariaDB's types and statements.
func (d *Database) IsMySQL() bool { return d.Engine == "mysql" && !d.Server.IsMariaDB() }

// storage gives the arguments that installing and running have in common.
func (mariadb) storage(s *Server) []string {
	args := []string{"--no-defaults", "--datadir=" + s.path("data"), "--tmpdir=" + s.Dir, "--socket=" + s.Socket}
	if os.Geteuid() == 0 {
		args = append(args, "--user=root")
	}
	if !s.settings.Durable {
		args = append(args, "--innodb-flush-method=nosync", "--innodb-doublewrite=0", "--innodb-buffer-pool-size=64M",
			"--loose-innodb-log-file-size=32M", "--loose-debug-no-sync", "--performance-schema=0")
	}
	return args
}

func (m mariadb) initialize(s *Server) error {
	s.Socket = s.path("socket")
	// The installer's own accounts have no password, so they go.
	accounts := fmt.Sprintf(`CREATE USER IF NOT EXISTS %[1]s IDENTIFIED BY '%[2]s';
GRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;
DELETE FROM mysql.%[3]s WHERE user IN ('root', '');
FLUSH PRIVILEGES;
`, adminUser, s.adminPassword, map[bool]string{true: "global_priv", false: "user"}[s.IsMariaDB()])
	if err := s.writeFile("accounts.sql", []byte(accounts)); err != nil {
		return err
	}
	if !s.IsMariaDB() {
		return runToEnd(s.command(m.server, append(m.storage(s), "--initialize-insecure")...))
	}
	return runToEnd(s.command(m.installer, append(m.storage(s),
		"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")...))
}

func (m mariadb) command(s *Server) *exec.Cmd {
	settings := map[string]string{
		"bind_address": "127.0.0.1", "port": strconv.Itoa(s.Port), "pid_file": s.path("pid"),
		"init_file": s.path("accounts.sql"), "skip_name_resolve": "1", "default_time_zone": "+00:00",
		"character_set_server": "utf8mb4", "max_allowed_packet": "256M", "max_connections": "200", "local_infile": "1",
	}
	if s.settings.Logged {
		maps.Copy(settings, map[string]string{"log_bin": "binlog", "server_id": "1", "binlog_format": "ROW", "binlog_row_metadata": "FULL"})
		if !s.IsMariaDB() {
			maps.Copy(settings, map[string]string{"gtid_mode": "ON", "enforce_gtid_consistency": "ON"})
		}
	}
	if s.settings.TLS {
		maps.Copy(settings, map[string]string{"ssl_cert": s.path(certificateFile), "ssl_key": s.path(keyFile)})
	}
	maps.Copy(settings, s.settings.Extra)
	args := m.storage(s)
	if !s.IsMariaDB() {
		args = append(args, "--mysqlx=OFF", "--skip-log-bin") // the first would take a standard port
		if !s.settings.TLS {
			args = append(args, "--tls-version=") // or it would make a certificate of its own
		}
	}
	for name, value := range settings {
		args = append(args, "--"+name+"="+value)
	}
	return s.command(m.server, args...)
}

func (mariadb) readyLine() string { return ": ready for connections" }

func (mariadb) stopSignal() syscall.Signal { return syscall.SIGKILL }

func (mariadb) createDatabase(d *Database) error {
	statements := "CREATE DATABASE %[1]s; CREATE USER %[2]s IDENTIFIED BY '%[3]s'; GRANT ALL ON %[1]s.* TO %[2]s"
	if d.Server.settings.Logged {
		statements += "; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[2]s"
	}
	return d.Server.admin("").Run(fmt.Sprintf(statements, d.Name, d.User, d.Password))
}

func (m mariadb) client(d *Database, args []string) *exec.Cmd {
	login := []string{"--no-defaults", "--protocol=tcp", "--host=127.0.0.1", "--port=" + strconv.Itoa(d.Server.Port),
		"--user=" + d.User, "--database=" + d.Name, "--default-character-set=utf8mb4", "--local-infile=1"}
	cmd := cleanCommand(m.shell, append(login, args...)...)
	cmd.Env = append(cmd.Env, "MYSQL_PWD="+d.Password)
	return cmd
}

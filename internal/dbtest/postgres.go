package dbtest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

var postgresDirs = []string{
	"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin",
}

type postgres struct{ initdb, server, psql string }

// StartPostgres starts a PostgreSQL server. LEVADA_POSTGRES_BIN may name the
// directory of its binaries.
func StartPostgres(settings Settings) (*Server, error) {
	const variable = "LEVADA_POSTGRES_BIN"
	p := postgres{
		initdb: findProgram(variable, postgresDirs, "initdb"),
		psql:   findProgram(variable, postgresDirs, "psql"),
	}
	if p.initdb == "" || p.psql == "" {
		return nil, fmt.Errorf("PostgreSQL is %w: run `apt-get install postgresql` or `brew install postgresql`, "+
			"or set %s to the directory of initdb and psql", ErrNotInstalled, variable)
	}
	initdb, err := filepath.EvalSymlinks(p.initdb)
	if err != nil {
		return nil, err
	}
	p.server = filepath.Join(filepath.Dir(initdb), "postgres")
	s := &Server{Engine: "postgres", product: p, settings: settings}
	if os.Geteuid() == 0 {
		if s.owner, err = nobody(); err != nil {
			return nil, fmt.Errorf("PostgreSQL does not run as root: %w", err)
		}
	}
	return s.start()
}

func nobody() (*syscall.Credential, error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var credential syscall.Credential
	_, err = fmt.Sscan(account.Uid+" "+account.Gid, &credential.Uid, &credential.Gid)
	return &credential, err
}

// quickVerifier spells a password for SCRAM with one round of hashing. The usual
// 4,096 would take most of the time of a test that connects often.
func quickVerifier(password string) string {
	const salt = "levada test salt"
	sign := func(key []byte, text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	salted := sign([]byte(password), salt+"\x00\x00\x00\x01")
	stored, encode := sha256.Sum256(sign(salted, "Client Key")), base64.StdEncoding.EncodeToString
	return "SCRAM-SHA-256$1:" + encode([]byte(salt)) + "$" + encode(stored[:]) + ":" + encode(sign(salted, "Server Key"))
}

func (p postgres) initialize(s *Server) error {
	s.Socket = s.Dir
	if err := s.writeFile("password", []byte(s.adminPassword)); err != nil {
		return err
	}
	return runToEnd(s.command(p.initdb, "--pgdata", s.path("data"), "--username", adminUser,
		"--pwfile", s.path("password"), "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"))
}

func (p postgres) command(s *Server) *exec.Cmd {
	settings := map[string]string{
		"listen_addresses": "127.0.0.1", "port": strconv.Itoa(s.Port), "unix_socket_directories": s.Socket,
		"timezone": "UTC", "max_connections": "200",
	}
	if !s.settings.Durable {
		maps.Copy(settings, map[string]string{"fsync": "off", "full_page_writes": "off", "shared_buffers": "32MB", "jit": "off"})
	}
	if s.settings.Logged {
		maps.Copy(settings, map[string]string{"wal_level": "logical", "max_replication_slots": "64", "max_wal_senders": "64"})
	}
	if s.settings.TLS {
		maps.Copy(settings, map[string]string{"ssl": "on", "ssl_cert_file": s.path(certificateFile), "ssl_key_file": s.path(keyFile)})
	}
	maps.Copy(settings, s.settings.Extra)
	args := []string{"-D", s.path("data")}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	return s.command(p.server, args...)
}

func (postgres) readyLine() string { return "ready to accept connections" }

// An immediate shutdown, unlike SIGKILL, frees the shared memory.
func (postgres) stopSignal() syscall.Signal { return syscall.SIGQUIT }

func (postgres) createDatabase(d *Database) error {
	admin := d.Server.admin("")
	if d.Server.databases.Load() == 1 { // an old initdb would cut so long a password short
		if err := admin.Run("ALTER ROLE CURRENT_USER PASSWORD '" + quickVerifier(admin.Password) + "'"); err != nil {
			return err
		}
	}
	role := fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", d.User, quickVerifier(d.Password))
	if d.Server.settings.Logged {
		role += " REPLICATION"
	}
	if err := admin.Run(role); err != nil {
		return err
	}
	return admin.Run(fmt.Sprintf("CREATE DATABASE %s OWNER %s TEMPLATE template0", d.Name, d.User))
}

func (p postgres) client(d *Database, args []string) *exec.Cmd {
	login := []string{"--no-psqlrc", "--set=ON_ERROR_STOP=1", "--host=127.0.0.1",
		"--port=" + strconv.Itoa(d.Server.Port), "--username=" + d.User, "--dbname=" + d.Name}
	cmd := cleanCommand(p.psql, append(login, args...)...)
	cmd.Env = append(cmd.Env, "PGPASSWORD="+d.Password, "PGCLIENTENCODING=UTF8")
	return cmd
}

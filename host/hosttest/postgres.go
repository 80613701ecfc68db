//go:build unix

package hosttest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres is a private PostgreSQL server on loopback. It ends with this process at the latest.
type Postgres struct {
	Password string
	Bin      string // the folder of PostgreSQL's programs

	dir, address, options string
	owner                 *syscall.Credential
	janitor               *exec.Cmd
	lifeline              io.Closer
}

// StartPostgres makes a cluster in a temporary folder and starts it, with settings such as "fsync=off".
func StartPostgres(settings ...string) (*Postgres, error) {
	return startCluster("secret-"+rand.Text(), settings, func(p *Postgres) error {
		if err := os.WriteFile(filepath.Join(p.dir, "password"), []byte(p.Password), 0o644); err != nil {
			return err
		}
		return p.run("initdb", "-D", "data", "-U", "agentl", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8",
			"--no-locale", "--no-sync")
	})
}

// StartStandby starts a second server, which follows this one.
func (p *Postgres) StartStandby() (*Postgres, error) {
	return startCluster(p.Password, nil, func(standby *Postgres) error {
		return standby.run("pg_basebackup", "-D", "data", "-d", p.url("postgres"),
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	})
}

// startCluster starts a server on the folder "data", which makeData fills.
func startCluster(password string, settings []string, makeData func(*Postgres) error) (_ *Postgres, err error) {
	p := &Postgres{Password: password}
	if p.Bin, err = postgresBin(); err != nil {
		return nil, err
	}
	if err := p.makeFolder(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if p.address, err = FreeAddress(); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(p.address)
	settings = append(settings, "listen_addresses="+host, "port="+port, "unix_socket_directories=", "max_connections=300")
	p.options = "-c " + strings.Join(settings, " -c ")
	if err := makeData(p); err != nil {
		return nil, err
	}
	return p, p.Start()
}

func postgresBin() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("PostgreSQL is not installed: initdb is neither on PATH nor under /usr/lib/postgresql")
}

// makeFolder also starts a shell that cleans up when its input ends, which it does however this process dies.
func (p *Postgres) makeFolder() (err error) {
	if p.dir, err = os.MkdirTemp("", "agentl-postgres-"); err != nil {
		return err
	}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(p.dir, uid, gid); err != nil {
			return err
		}
	}
	p.janitor = p.command("/bin/sh", "-c", `read _; "$0" -D data -m immediate stop; rm -rf "$1"`, filepath.Join(p.Bin, "pg_ctl"), p.dir)
	if p.lifeline, err = p.janitor.StdinPipe(); err != nil {
		return err
	}
	return p.janitor.Start()
}

// FreeAddress returns a loopback address on which nothing listened a moment ago.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner, Setpgid: true}
	return cmd
}

func (p *Postgres) run(program string, args ...string) error {
	if output, err := p.command(filepath.Join(p.Bin, program), args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, output, log)
	}
	return nil
}

// Start starts the server again after Crash.
func (p *Postgres) Start() error {
	return p.run("pg_ctl", "-D", "data", "-l", "log", "-o", p.options, "start")
}

// Crash stops the server without a shutdown.
func (p *Postgres) Crash() error { return p.run("pg_ctl", "-D", "data", "-m", "immediate", "stop") }

// Demote stops the server once its standbys have all that it wrote, and starts it again as a standby.
func (p *Postgres) Demote() error {
	if err := p.run("pg_ctl", "-D", "data", "-m", "fast", "stop"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(p.dir, "data", "standby.signal"), nil, 0o644); err != nil {
		return err
	}
	return p.Start()
}

// Promote makes a standby the primary.
func (p *Postgres) Promote() error { return p.run("pg_ctl", "-D", "data", "promote") }

// Address is the server's host and port.
func (p *Postgres) Address() string { return p.address }

// Close stops the server and removes its data.
func (p *Postgres) Close() {
	p.lifeline.Close()
	_ = p.janitor.Wait()
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://agentl:%s@%s/%s?sslmode=disable", p.Password, p.address, database)
}

// NewDatabase makes an empty database and returns its URL.
func (p *Postgres) NewDatabase(ctx context.Context) (string, error) {
	admin, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return "", err
	}
	defer admin.Close(ctx)
	name := "test_" + strings.ToLower(rand.Text())
	_, err = admin.Exec(ctx, "CREATE DATABASE "+name)
	return p.url(name), err
}

// Place returns the place of a new store on this server.
func (p *Postgres) Place(t testing.TB) Place {
	t.Helper()
	url, err := p.NewDatabase(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return Place{Location: url, LocalDir: t.TempDir()}
}

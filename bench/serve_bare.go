//go:build linux

package main

import (
	"database/sql"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver that agentl uses
)

// insertion is a body that waits to be on disk.
type insertion struct {
	body []byte
	done chan error
}

// startBareHook starts the least that a durable hook can be: it checks nothing, and makes one grouped, synced insert into SQLite.
func startBareHook(parent string) (url string, stop func(), err error) {
	dir, err := os.MkdirTemp(parent, "bare-")
	if err != nil {
		return "", nil, err
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "hooks.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return "", nil, err
	}
	if _, err := db.Exec(`CREATE TABLE hooks (body BLOB)`); err != nil {
		return "", nil, errors.Join(err, db.Close())
	}
	waiting := make(chan insertion, hookSenders)
	go insertInGroups(db, waiting)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			done := make(chan error, 1)
			waiting <- insertion{body, done}
			err = <-done
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}))
	return server.URL, func() {
		server.Close()
		close(waiting)
		db.Close()
	}, nil
}

func insertInGroups(db *sql.DB, waiting chan insertion) {
	for first := range waiting {
		group := []insertion{first}
		for len(waiting) > 0 {
			group = append(group, <-waiting)
		}
		err := insertAll(db, group)
		for _, one := range group {
			one.done <- err
		}
	}
}

func insertAll(db *sql.DB, group []insertion) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	insert, err := tx.Prepare(`INSERT INTO hooks VALUES ($1)`)
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	defer insert.Close()
	for _, one := range group {
		if _, err := insert.Exec(one.body); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

// Package owner holds the key with which an agent's owner signs layers, approvals and acts on money.
//
// The key is an Ed25519 key in a file outside the store. The first act of an owner pins its public half to the agent,
// and from then on no other key is accepted, until that one hands the agent on (rotate.go).
// Each signature is made for one domain, and holds in no other.
package owner

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/term"
)

// Key is an owner's private key, or the ssh-agent that holds it.
type Key struct {
	signer ssh.Signer
	// Created is the path of the key's file if loading made it, so that the owner can be told.
	Created string
}

// Path returns where the owner's key is kept.
func Path() (string, error) {
	if path := os.Getenv("AGENTL_OWNER_KEY"); path != "" {
		return path, nil
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for the owner's key (%w); set AGENTL_OWNER_KEY", err)
	}
	return filepath.Join(config, "agentl", "owner_ed25519"), nil
}

// Load opens the key at Path.
func Load() (*Key, error) {
	path, err := Path()
	if err != nil {
		return nil, err
	}
	return Open(path)
}

// Open reads an OpenSSH Ed25519 key, and makes one if the file does not exist. A key under a passphrase
// is sought in ssh-agent, then opened with AGENTL_OWNER_PASSPHRASE or by asking at the terminal.
// The file may also be the public half of a key that only ssh-agent holds.
func Open(path string) (*Key, error) {
	key := &Key{}
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key.Created = path
		saved, err = create(path)
	}
	if err == nil {
		key.signer, err = signerOf(path, saved)
	}
	if err != nil {
		return nil, fmt.Errorf("the owner's key %s: %w", path, err)
	}
	if kind := key.signer.PublicKey().Type(); kind != ssh.KeyAlgoED25519 {
		return nil, fmt.Errorf("the owner's key %s is of type %s, and must be Ed25519; `ssh-keygen -t ed25519` makes one", path, kind)
	}
	return key, nil
}

// create returns the new file's content. Of two processes that race to make the key, both get the winner's.
func create(path string) ([]byte, error) {
	_, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "agentl owner")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".owner-*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(pem.Encode(draft, block), draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

func signerOf(path string, saved []byte) (ssh.Signer, error) {
	if public, _, _, _, err := ssh.ParseAuthorizedKey(saved); err == nil {
		return fromAgent(public)
	}
	signer, err := ssh.ParsePrivateKey(saved)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if !isLocked {
		return signer, err
	}
	if signer, err := fromAgent(locked.PublicKey); err == nil {
		return signer, nil
	}
	passphrase, err := askPassphrase(path)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKeyWithPassphrase(saved, passphrase)
}

// fromAgent leaves its connection open for as long as the signer is in use.
func fromAgent(public ssh.PublicKey) (ssh.Signer, error) {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" || public == nil {
		return nil, errors.New("the file is a public key, and no ssh-agent is running to sign for it")
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("reaching ssh-agent: %w", err)
	}
	signers, err := agent.NewClient(conn).Signers()
	i := slices.IndexFunc(signers, func(s ssh.Signer) bool { return bytes.Equal(s.PublicKey().Marshal(), public.Marshal()) })
	if i < 0 {
		return nil, errors.Join(errors.New("ssh-agent does not hold it; `ssh-add` adds it"), err, conn.Close())
	}
	return signers[i], nil
}

func askPassphrase(path string) ([]byte, error) {
	if passphrase := os.Getenv("AGENTL_OWNER_PASSPHRASE"); passphrase != "" {
		return []byte(passphrase), nil
	}
	keyboard := int(os.Stdin.Fd())
	if !term.IsTerminal(keyboard) {
		return nil, errors.New("it has a passphrase; add the key to ssh-agent, set AGENTL_OWNER_PASSPHRASE or use a terminal")
	}
	fmt.Fprintf(os.Stderr, "Passphrase for %s: ", path)
	defer fmt.Fprintln(os.Stderr)
	return term.ReadPassword(keyboard)
}

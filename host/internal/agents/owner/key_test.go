package owner

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSignatureHoldsForOneKeyDomainAndMessage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "key")
	key, again, other := must(Open(path)), must(Open(path)), must(Open(path+"2"))
	if key.Created != path || again.Created != "" || key.Public() != again.Public() {
		t.Fatalf("the key was not made once: %+v, %+v", key, again)
	}
	message := []byte("pay $5")
	signature := must(key.Sign("approval", message))
	if err := key.Public().Verify("approval", message, signature); err != nil {
		t.Fatal(err)
	}
	for what, err := range map[string]error{
		"domain":  key.Public().Verify("layer", message, signature),
		"message": key.Public().Verify("approval", []byte("pay $6"), signature),
		"key":     other.Public().Verify("approval", message, signature),
		"no key":  PublicKey("").Verify("approval", message, signature),
		"blank":   key.Public().Verify("approval", message, ""),
	} {
		if !errors.Is(err, ErrBadSignature) {
			t.Errorf("another %s: %v", what, err)
		}
	}
}

func TestLockedKeyOpensByPassphraseOrAgent(t *testing.T) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(private.Public())))
	locked := save(t, pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("sesame")))))
	signs := func(path string) {
		t.Helper()
		if err := PublicKey(public).Verify("layer", nil, must(must(Open(path)).Sign("layer", nil))); err != nil {
			t.Error(err)
		}
	}
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("AGENTL_OWNER_PASSPHRASE", "sesame")
	signs(locked)
	t.Setenv("AGENTL_OWNER_PASSPHRASE", "wrong")
	if _, err := Open(locked); err == nil || !strings.Contains(err.Error(), "password incorrect") {
		t.Errorf("a wrong passphrase: %v", err)
	}

	keyring := agent.NewKeyring()
	if err := keyring.Add(agent.AddedKey{PrivateKey: private}); err != nil {
		t.Fatal(err)
	}
	folder := must(os.MkdirTemp("", "agent")) // short, as the path of a socket must be
	defer os.RemoveAll(folder)
	listener := must(net.Listen("unix", filepath.Join(folder, "s")))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	signs(locked)
	signs(save(t, public))
}

func TestOtherKindOfKeyIsRefused(t *testing.T) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	_, err := Open(save(t, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))))
	if err == nil || !strings.Contains(err.Error(), "must be Ed25519") {
		t.Error(err)
	}
}

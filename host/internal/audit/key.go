package audit

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// key signs a store's checkpoints. Its private half is a file, and never enters the database.
type key struct {
	signer note.Signer
	public string
	notes  cipher.AEAD
}

// ErrNoKey says that this machine does not have the key that signs the store's checkpoints.
var ErrNoKey = errors.New("the store's checkpoint key is missing on this machine")

// KeyFile is where this machine keeps the store's private key.
func KeyFile(s *store.Store) string { return filepath.Join(s.Dir(), "checkpoint.key") }

// PublicKey returns the key that checks the store's checkpoints. It is empty before the first record.
func PublicKey(tx *store.Tx) (string, error) {
	public, _, err := store.Find[string](tx, `SELECT verifier FROM audit_key`)
	return public, err
}

// CheckKey returns ErrNoKey unless this machine can sign checkpoints. In an Update it gives a new store its key.
func CheckKey(tx *store.Tx) error {
	_, err := loadKey(tx)
	return err
}

func loadKey(tx *store.Tx) (*key, error) {
	path := KeyFile(tx.Store())
	public, err := PublicKey(tx)
	if err == nil && public == "" && tx.Writable() {
		public, err = registerKey(tx, path)
	}
	if err != nil {
		return nil, err
	}
	k, err := readKey(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && k.public != public {
		return nil, fmt.Errorf("%w: copy it to %s from a backup, or from the machine that first wrote to the store; "+
			"if it is lost, the owner's `agentl audit recover AGENT --new-key` makes another", ErrNoKey, path)
	}
	return k, err
}

// registerKey claims the row before it writes the file, so that of two machines only the winner keeps a key.
func registerKey(tx *store.Tx, path string) (string, error) {
	won, err := tx.Exec(`INSERT INTO audit_key (only_row, verifier) VALUES (1, '') ON CONFLICT DO NOTHING`)
	if err != nil {
		return "", err
	}
	if won == 0 {
		return PublicKey(tx)
	}
	private, public, err := note.GenerateKey(rand.Reader, "agentl")
	if err != nil {
		return "", err
	}
	if err := store.CreateFile(path, []byte(private+"\n"+public+"\n")); err != nil {
		return "", err
	}
	k, err := readKey(path) // an earlier file is kept
	if err != nil {
		return "", err
	}
	tx.Queue(`UPDATE audit_key SET verifier = $1`, k.public)
	return k.public, nil
}

func readKey(path string) (*key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if halves := strings.Fields(string(text)); len(halves) == 2 {
		if signer, err := note.NewSigner(halves[0]); err == nil {
			notes, err := cipherFrom(halves[0])
			return &key{signer: signer, public: halves[1], notes: notes}, err
		}
	}
	return nil, fmt.Errorf("%s is not a checkpoint key", path)
}

func cipherFrom(private string) (cipher.AEAD, error) {
	secret := sha256.Sum256([]byte("agentl notes\x00" + private))
	block, err := aes.NewCipher(secret[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// NoteCipher encrypts what is noted outside the database, so that only the holder of the checkpoint key can read it.
// It is nil in a View, and on a machine that does not have that key.
func NoteCipher(tx *store.Tx) (cipher.AEAD, error) {
	t, err := tips.Get(tx)
	if err != nil || t.key == nil {
		return nil, err
	}
	return t.key.notes, nil
}

// CheckPublicKey refuses text that is not a public key of the kind that PublicKey returns.
func CheckPublicKey(public string) error {
	if _, err := note.NewVerifier(public); err != nil {
		return errors.New("it is not a public key, which looks like agentl+1a2b3c4d+AQID…")
	}
	return nil
}

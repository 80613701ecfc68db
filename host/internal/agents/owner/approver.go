package owner

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/agentl-dev/agentl/lang/source"
)

// This file reads the keys of approvers. They are of the same kind as an owner's, and agentl never makes one.

// OpenApprover reads an approver's key as Open does the owner's.
func OpenApprover(path string) (*Key, error) {
	saved, err := readKeyFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := signerOf(path, saved)
	if err != nil {
		return nil, fmt.Errorf("the key %s: %w", path, err)
	}
	return &Key{signer: signer}, checkEd25519(path, signer.PublicKey())
}

// ReadPublic returns the public half of the key in a file, which may hold either half. It asks for no passphrase.
func ReadPublic(path string) (PublicKey, error) {
	saved, err := readKeyFile(path)
	if err != nil {
		return "", err
	}
	public, err := publicHalf(saved)
	if err != nil {
		return "", fmt.Errorf("the key %s: %w", path, err)
	}
	return PublicKey(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))), checkEd25519(path, public)
}

// readKeyFile allows for a key that was sent by mail and saved from an editor, with a byte order mark or as UTF-16.
func readKeyFile(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	_, err = text.ReadFrom(source.Decoder(bytes.NewReader(saved)))
	return text.Bytes(), err
}

func publicHalf(saved []byte) (ssh.PublicKey, error) {
	public, _, _, rest, err := ssh.ParseAuthorizedKey(saved)
	if err == nil {
		if _, _, _, _, err := ssh.ParseAuthorizedKey(rest); err == nil {
			return nil, errors.New("the file holds several keys, and a person has one")
		}
		return public, nil
	}
	signer, err := ssh.ParsePrivateKey(saved)
	if err == nil {
		return signer.PublicKey(), nil
	}
	if locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err); isLocked && locked.PublicKey != nil {
		return locked.PublicKey, nil
	}
	return nil, errors.New("the file holds no OpenSSH key; a public one is a line that starts with `ssh-ed25519`")
}

func checkEd25519(path string, public ssh.PublicKey) error {
	if kind := public.Type(); kind != ssh.KeyAlgoED25519 {
		return fmt.Errorf("the key %s is of type %s, and must be Ed25519; `ssh-keygen -t ed25519` makes one", path, kind)
	}
	return nil
}

package main

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"
)

func init() { scriptCommands["keygen"] = keygen }

// keygen runs `keygen NAME…`, which writes NAME and NAME.pub as ssh-keygen does.
func keygen(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		_, private, err := ed25519.GenerateKey(nil)
		ts.Check(err)
		block, err := ssh.MarshalPrivateKey(private, name)
		ts.Check(err)
		public, err := ssh.NewPublicKey(private.Public())
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(name), pem.EncodeToMemory(block), 0o600))
		ts.Check(os.WriteFile(ts.MkAbs(name+".pub"), ssh.MarshalAuthorizedKey(public), 0o600))
	}
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/console"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "console",
		Usage:    "see, approve and stop your agents in a browser",
		Category: groupOwner,
		Flags: slices.Concat([]cli.Flag{
			&cli.IntFlag{Name: "port", Usage: "listen on 127.0.0.1 at `PORT`", DefaultText: "a free one"},
			&cli.StringFlag{Name: "listen", Usage: "listen on `ADDRESS`, which needs --public-url unless it is on 127.0.0.1"},
		}, publicFlags(), []cli.Flag{stateFlag(), formatFlag()}),
		Action: serveConsole,
	})
}

// publicFlags open the console to browsers on other machines.
func publicFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "public-url", Usage: "other machines open the console at the https `URL`, by --tls-cert or through a proxy"},
		&cli.StringFlag{Name: "tls-cert", Usage: "speak TLS, with the certificate chain in `FILE`"},
		&cli.StringFlag{Name: "tls-key", Usage: "the certificate's key is in `FILE`"},
	}
}

func endpointAt(c *cli.Context, address string) console.Endpoint {
	return console.Endpoint{
		Address: address, PublicURL: c.String("public-url"), CertFile: c.String("tls-cert"), KeyFile: c.String("tls-key"),
	}
}

func serveConsole(c *cli.Context) error {
	if _, err := operands(c, 0, 0); err != nil {
		return err
	}
	if c.IsSet("port") && c.IsSet("listen") {
		return errors.New("--listen names the port too, so leave out --port")
	}
	address := cmp.Or(c.String("listen"), fmt.Sprintf("127.0.0.1:%d", c.Int("port")))
	return withState(c, func(state *admin.State) error {
		findKey := consoleKey
		if c.IsSet("public-url") {
			findKey = existingKey
		}
		config := consoleConfig(state.Store(), findKey(c))
		config.KeyMade = keyMade(c)
		server, err := console.Open(endpointAt(c, address), config)
		if err != nil {
			return err
		}
		ctx, release := untilInterrupted(c.Context)
		defer release()
		if wantsJSON(c) {
			err = printJSON(c, map[string]string{"url": server.URL()})
		} else {
			_, err = fmt.Fprintln(c.App.Writer, server.URL())
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(c.App.ErrWriter, "open this link, and keep it to yourself: it can approve and kill until Ctrl-C stops the console")
		return server.Serve(ctx)
	})
}

func consoleConfig(store *host.Store, key func() (*host.OwnerKey, error)) console.Config {
	return console.Config{Store: store, OwnerKey: key, Replay: host.Replay, ParseReply: replyValue}
}

// consoleKey opens an existing key at once, so that a passphrase is asked for while the owner is still at the terminal.
// Without one it returns nil, and each act looks for the key anew.
func consoleKey(c *cli.Context) func() (*host.OwnerKey, error) {
	if !admin.HasKey() {
		return nil
	}
	key := sync.OnceValues(admin.LoadKey)
	if _, err := key(); err != nil {
		fmt.Fprintf(c.App.ErrWriter, "warning: the console can look, pause and kill, and cannot sign: %s\n", source.Printable(err.Error()))
	}
	return key
}

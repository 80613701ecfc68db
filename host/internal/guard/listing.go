package guard

import (
	"context"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
)

// catalog knows the definitions that a client may be shown.
type catalog struct {
	guard *Guard
	pins  *pins

	mutex sync.Mutex
	// confirmed are the definitions that their servers offer as they are pinned, by the guard's name for the tool.
	confirmed map[string]bind.Definition
	// asking has a channel for each server that is being asked, which is closed when it has answered or failed.
	asking map[string]chan struct{}
}

// openCatalog starts the MCP servers and waits for none, so that the first call finds its server ready.
func openCatalog(ctx context.Context, g *Guard) (*catalog, error) {
	pins, err := loadPins(ctx, g)
	if err != nil {
		return nil, err
	}
	g.agent.Bindings().KeepPins(pins.pin)
	c := &catalog{guard: g, pins: pins, confirmed: map[string]bind.Definition{}, asking: map[string]chan struct{}{}}
	for server, bindings := range c.byServer() {
		c.ask(server, bindings)
	}
	return c, nil
}

func (c *catalog) byServer() map[string][]*hostfile.Binding {
	bindings := map[string][]*hostfile.Binding{}
	for _, tool := range c.guard.Tools() {
		if b := c.guard.agent.Bindings().RemoteOf(tool.Name.Text); b != nil {
			bindings[b.Remote.Server] = append(bindings[b.Remote.Server], b)
		}
	}
	return bindings
}

// ask has a server list its tools, unless that is under way.
func (c *catalog) ask(server string, bindings []*hostfile.Binding) (answered <-chan struct{}) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if under := c.asking[server]; under != nil {
		return under
	}
	done := make(chan struct{})
	if !c.guard.enter() {
		close(done)
		return done
	}
	c.asking[server] = done
	go func() {
		defer c.guard.busy.Done()
		defer close(done)
		definitions, faults := c.guard.agent.Bindings().Define(c.guard.closing, server, bindings)
		for _, fault := range faults {
			if c.guard.closing.Err() == nil {
				c.guard.agent.Warn(fault.Error())
			}
		}
		c.mutex.Lock()
		defer c.mutex.Unlock()
		for name, definition := range definitions {
			c.confirmed[name] = definition
		}
		delete(c.asking, server)
	}()
	return done
}

// definition is found if it is sure to be the one that is pinned.
func (c *catalog) definition(b *hostfile.Binding) (_ bind.Definition, found bool) {
	pinned, found := c.pins.of(b.Remote)
	if found && (b.Remote.Schema == "" || b.Remote.Schema == pinned.Hash) {
		return pinned, true
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	confirmed, found := c.confirmed[b.Name]
	return confirmed, found
}

// complete asks for the definitions that are missing. A server that hangs must not outlast the client's patience.
func (c *catalog) complete(ctx context.Context, patience time.Duration) {
	var answers []<-chan struct{}
	for server, bindings := range c.byServer() {
		for _, b := range bindings {
			if _, found := c.definition(b); !found {
				answers = append(answers, c.ask(server, bindings))
				break
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, answered := range answers {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
}

// Listing returns the Tools as a client is to see them. One whose definition is not to be had is described by its TOOL alone.
func (g *Guard) Listing(ctx context.Context) []Offer {
	g.catalog.complete(ctx, LongestHold)
	var offers []Offer
	for _, tool := range g.Tools() {
		offer := declaredOffer(tool)
		if b := g.agent.Bindings().RemoteOf(tool.Name.Text); b != nil {
			if definition, found := g.catalog.definition(b); found {
				offer = upstreamOffer(tool, b, definition)
			}
		}
		if g.agent.Secrets().Touches(bind.OutputsPath(tool.Name.Text)) {
			offer.OutputSchema = nil // a client would reject a result in which a field is withheld
		}
		offers = append(offers, offer)
	}
	return offers
}

package mcpserver

// The pipe also carries the answers and the cancellations that let calls end, so reading it never waits for a call.
// A call that must wait does so in memory, and past a limit it is refused.

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// mostPipedCalls is how many calls are served at once.
	mostPipedCalls = 256
	// largestBacklog bounds the bytes of the calls that have no answer yet. Each counts as at least leastCallSize, for its goroutine.
	largestBacklog = 64 << 20
	leastCallSize  = 16 << 10
)

func (p *pipes) startCall(ctx context.Context, call *toolCall, size int) {
	weight := int64(max(size, leastCallSize))
	// An answer to an open question has room in any case, since the other calls may be waiting for its call to end.
	if p.backlog.Load()+weight > largestBacklog && !p.server.answersQuestion(call) {
		p.turnAway(call, "too many calls await their answers; send it again when some have ended")
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.draining {
		return
	}
	p.backlog.Add(weight)
	if call.state == "" {
		call.hasTurn = p.takeFreeTurn()
	}
	serve := p.server.begin(ctx, onlySession, call, p)
	p.work.Go(func() {
		serve()
		p.backlog.Add(-weight)
	})
}

// takeFreeTurn is called as a call is read, so that free turns go to the earliest calls.
func (p *pipes) takeFreeTurn() bool {
	select {
	case p.turns <- struct{}{}:
		return true
	default:
		return false
	}
}

func (p *pipes) leaveTurn() { <-p.turns }

func (p *pipes) awaitTurn(ctx context.Context, call *toolCall) (leave func(), ok bool) {
	if call.state != "" { // it starts no call
		return func() {}, true
	}
	if call.hasTurn {
		return p.leaveTurn, true
	}
	select {
	case p.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, false
	}
	select {
	case <-ctx.Done():
	case <-p.broken:
	case <-p.signalled:
		p.turnAway(call, "the guard is stopping")
	default:
		return p.leaveTurn, true
	}
	p.leaveTurn()
	return nil, false
}

func (p *pipes) turnAway(call *toolCall, why string) {
	p.send(errorResponse(call.id.Raw, jsonrpc.CodeInvalidRequest, "the call was not made: "+why, nil))
}

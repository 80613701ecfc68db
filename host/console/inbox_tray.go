package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// A card's id in the page starts with one of these.
const (
	requestPrefix = "request-"
	doubtPrefix   = "doubt-"
)

// tray is what one reader may see of one agent's inbox, within one transaction.
type tray struct {
	tx       *store.Tx
	approver *approver // nil for the owner
	hasEnded bool      // the agent is killed or dead

	entries []entry
	doubts  map[string]runs.Doubt // by the ids of their cards
	stalled map[string]bool       // by run
	room    room
	backlog backlog
	// fault is the first thing that could not be read. One agent's damage must not hide the requests of the others.
	fault error
}

// entry stands for a card while the inbox is filtered, counted and paged.
type entry struct {
	id, agent, tool string
	kind            inbox.Kind
	isFound         bool // by the search
	// position sorts as the inbox does: by kind, and then the oldest first.
	position string
}

// backlog is what an agent has not done, though it waits for no answer.
type backlog struct {
	Agent string
	// Approved counts the actions that are approved and have not run, and StalledApproved those of them that have met an obstacle.
	Approved, StalledApproved int
	// Stalled counts all runs that have met one. For an approver, that is only those which their groups approved.
	Stalled int
	// Short is by how much the approved payments pass the room. An approver is not told.
	Short value.Money
}

func (b *tray) note(err error) { b.fault = cmp.Or(b.fault, err) }

func (b *tray) add(e entry, since time.Time, run string) {
	e.agent = b.tx.Agent()
	e.position = fmt.Sprintf("%d.%019d.%s.%s", slices.Index(kindsInOrder, e.kind), since.UnixMicro(), run, e.id)
	b.entries = append(b.entries, e)
}

func (b *tray) listRequests(filter inboxFilter, keep func(*inbox.Details) bool) error {
	headings, err := inbox.Headings(b.tx, filter.Get("search"), keep)
	if err != nil {
		return err
	}
	if err := b.findStalled(); err != nil {
		return err
	}
	b.backlog.Agent = b.tx.Agent()
	for _, heading := range headings {
		e := entry{id: requestPrefix + heading.ID, tool: heading.Tool, kind: heading.Kind, isFound: heading.IsFound}
		if heading.State == inbox.Approved {
			b.backlog.Approved++
			if !b.stalled[heading.Run] {
				continue
			}
			b.backlog.StalledApproved++
			e.kind = stalledKind
		}
		b.add(e, heading.Asked, heading.Run)
	}
	b.backlog.Stalled = b.backlog.StalledApproved
	if len(headings) > 0 {
		b.room, err = roomOf(b.tx)
	}
	if b.approver == nil {
		b.backlog.Stalled, b.backlog.Short = len(b.stalled), b.room.short()
	}
	return err
}

func (b *tray) findStalled() error {
	if b.hasEnded { // its parked runs will never go on
		return nil
	}
	ids, err := runs.Stalled(b.tx)
	b.stalled = make(map[string]bool, len(ids))
	for _, id := range ids {
		b.stalled[id] = true
	}
	return err
}

// listDoubts lists no action that a process still waits for. It keeps those too, since one may be on show while it is sent again.
func (b *tray) listDoubts(filter inboxFilter) error {
	doubts, err := runs.Doubts(b.tx, true)
	b.doubts = map[string]runs.Doubt{}
	for _, doubt := range doubts {
		id := fmt.Sprintf("%s%s-%d", doubtPrefix, doubt.ID, doubt.Record)
		b.doubts[id] = doubt
		if !doubt.UnderWay {
			isFound := inbox.Mentions(filter.Get("search"), doubt.Args, doubt.ID, doubt.Key, doubt.Tool, doubt.IdempotencyKey)
			b.add(entry{id: id, tool: doubt.Tool, kind: doubtKind, isFound: isFound}, doubt.Sent, doubt.ID)
		}
	}
	return err
}

// cards returns those of the wanted cards that are this agent's, and that the reader may see.
func (b *tray) cards(wanted []entry) ([]card, error) {
	var cards []card
	var requestIDs []string
	for _, e := range wanted {
		if e.agent != "" && e.agent != b.tx.Agent() {
			continue
		}
		if id, isRequest := strings.CutPrefix(e.id, requestPrefix); isRequest {
			requestIDs = append(requestIDs, id)
		} else if b.approver == nil {
			c, isHere, err := b.doubtCard(e.id)
			b.note(err)
			if isHere {
				cards = append(cards, c)
			}
		}
	}
	requests, err := inbox.ReadToShow(b.tx, requestIDs)
	for _, asked := range requests {
		if b.approver == nil || asked.AsksOneOf(b.approver.groups) {
			cards = append(cards, b.requestCard(asked))
		}
	}
	return cards, err
}

func (b *tray) doubtCard(id string) (c card, isHere bool, err error) {
	if doubt, isOpen := b.doubts[id]; isOpen {
		return card{ID: id, Doubt: &doubt, Fate: fate{State: cardOpen}}, true, nil
	}
	run, number, _ := strings.Cut(strings.TrimPrefix(id, doubtPrefix), "-")
	record, notNumber := strconv.ParseInt(number, 10, 64)
	if notNumber != nil {
		return card{}, false, nil //nolint:nilerr // it names no card
	}
	result, err := runs.EndOfDoubt(b.tx, run, record)
	if result == nil {
		return card{}, false, err
	}
	return card{ID: id, Fate: fateOfDoubt(result)}, true, nil
}

func (b *tray) requestCard(asked *inbox.Request) card {
	shown := &request{View: asked.View(false), Default: asked.Default, ForApprover: b.approver != nil}
	shown.CanApprove = shown.AwaitsOwner
	if shown.ForApprover {
		shown.CanApprove = asked.Awaits(b.approver.credential)
	}
	if asked.Pays != "" && asked.State == inbox.Pending {
		amount, isShown := asked.Amount()
		shown.Payment = &paymentRoom{room: b.room, IsKnown: isShown && b.room.Promised.Secret == 0, IsTooMuch: amount > b.room.Left()}
	}
	return card{ID: requestPrefix + asked.ID, Request: shown, Fate: fateOf(asked, b.stalled[asked.Run], b.tx.Now())}
}

package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
)

// This file remembers which approvers have signed in. A stranger can make it remember nothing: a challenge carries its own proof,
// and only a member's signature makes an entry.

const (
	challengeLifetime = 5 * time.Minute
	sessionLifetime   = 12 * time.Hour
	// mostSessions is for one passkey. Another ends the oldest.
	mostSessions = 8
)

// session is one browser's sign-in. It says whose passkey that was; whether they are still a member, only the store can say.
type session struct {
	agent      string
	credential members.Credential
	expires    time.Time
	// ballot is the vote that the browser was last given to sign.
	ballot atomic.Pointer[inbox.Ballot]
}

// tokenHash stands for a token in a map, so that the time of a look-up says nothing about the token.
type tokenHash [sha256.Size]byte

func hashToken(token string) tokenHash { return sha256.Sum256([]byte(token)) }

// holder is what is kept of a passkey that has signed in.
type holder struct {
	// lastSerial is that of the last challenge that it answered. It must answer a later one next, so no answer works twice.
	lastSerial uint64
	tokens     []tokenHash
}

type sessions struct {
	now     func() time.Time
	sealKey []byte
	serial  atomic.Uint64

	mu      sync.Mutex
	byToken map[tokenHash]*session
	holders map[members.Credential]holder
}

func newSessions(now func() time.Time) *sessions {
	return &sessions{now: now, sealKey: []byte(rand.Text()), byToken: map[tokenHash]*session{}, holders: map[members.Credential]holder{}}
}

// A challenge is a serial number, an expiry and a seal on both. It is longer than the hash of a vote, so neither passes for the other.
const (
	serialEnd = 8
	expiryEnd = 16
)

func (s *sessions) newChallenge() passkey.Bytes {
	facts := binary.BigEndian.AppendUint64(nil, s.serial.Add(1))
	facts = binary.BigEndian.AppendUint64(facts, uint64(s.now().Add(challengeLifetime).Unix()))
	return passkey.Encode(slices.Concat(facts, s.seal(facts)))
}

func (s *sessions) seal(facts []byte) []byte {
	mac := hmac.New(sha256.New, s.sealKey)
	mac.Write(facts)
	return mac.Sum(nil)
}

// serialOf returns the number of a challenge, if this process made it and it has not expired.
func (s *sessions) serialOf(challenge passkey.Bytes) (serial uint64, isGood bool) {
	whole := challenge.Decode()
	if len(whole) < expiryEnd || !hmac.Equal(whole[expiryEnd:], s.seal(whole[:expiryEnd])) {
		return 0, false
	}
	expires := time.Unix(int64(binary.BigEndian.Uint64(whole[serialEnd:expiryEnd])), 0)
	return binary.BigEndian.Uint64(whole[:serialEnd]), s.now().Before(expires)
}

// open starts a session for a member who has answered the challenge with this serial number, unless that is a replay.
func (s *sessions) open(agent string, credential members.Credential, serial uint64) (token string, isOpen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.holders[credential]
	if serial <= known.lastSerial {
		return "", false
	}
	if len(known.tokens) == mostSessions {
		delete(s.byToken, known.tokens[0])
		known.tokens = known.tokens[1:]
	}
	token = rand.Text()
	s.byToken[hashToken(token)] = &session{agent: agent, credential: credential, expires: s.now().Add(sessionLifetime)}
	s.holders[credential] = holder{lastSerial: serial, tokens: append(known.tokens, hashToken(token))}
	return token, true
}

// find returns nil unless the token is that of a session that has not ended.
func (s *sessions) find(token string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byToken[hashToken(token)]
	if found == nil || !s.now().Before(found.expires) {
		return nil
	}
	return found
}

func (s *sessions) end(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byToken, hashToken(token))
}

package layers

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
)

// Format is the version of a sealed stack.
const Format = 1

const (
	layerDomain owner.Domain = "layer"
	stackDomain owner.Domain = "stack"
	saltDomain  owner.Domain = "salt"
)

// Sealed is a stack with the owner's signatures, as it is stored.
type Sealed struct {
	Format int               `json:"format"`
	Head   signed[headClaim] `json:"head"`
	Layers []sealedLayer     `json:"layers"`
}

type sealedLayer struct {
	signed[layerClaim]
	Content []byte `json:"content"`
}

// layerClaim is what the signature of a layer covers.
type layerClaim struct {
	Agent   string `json:"agent"`
	Serial  int    `json:"serial"`
	Version string `json:"constitution_version"`
	Place   int    `json:"place"` // from 1
	Kind    Kind   `json:"kind"`
	Name    string `json:"name"`
	Hash    string `json:"sha256"`
}

func (c layerClaim) String() string { return Layer{Kind: c.Kind, Name: c.Name}.String() }

// headClaim is what the signature of the whole stack covers.
type headClaim struct {
	Format  int          `json:"format"`
	Agent   string       `json:"agent"`
	Serial  int          `json:"serial"`
	Version string       `json:"constitution_version"`
	Length  int          `json:"length"`
	Layers  []layerClaim `json:"layers"`
}

// signed keeps a claim beside its signature, so that a layer that is genuine and in the wrong place can be named as such.
type signed[Claim any] struct {
	Claim     Claim           `json:"claim"`
	Signature owner.Signature `json:"signature"`
}

func sign[Claim any](key *owner.Key, domain owner.Domain, claim Claim) (signed[Claim], error) {
	text, err := json.Marshal(claim)
	if err != nil {
		return signed[Claim]{}, err
	}
	signature, err := key.Sign(domain, text)
	return signed[Claim]{claim, signature}, err
}

func (s *signed[Claim]) holds(key owner.PublicKey, domain owner.Domain) bool {
	text, err := json.Marshal(s.Claim)
	return err == nil && key.Verify(domain, text, s.Signature) == nil
}

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Seal signs each layer, and then the stack as a whole.
func (s *Stack) Seal(key *owner.Key) (sealed *Sealed, err error) {
	sealed = &Sealed{Format: Format, Layers: make([]sealedLayer, len(s.Layers))}
	head := headClaim{Format: Format, Agent: s.Agent, Serial: s.Serial, Version: s.Version, Length: len(s.Layers)}
	for i, layer := range s.Layers {
		claim := layerClaim{
			Agent: s.Agent, Serial: s.Serial, Version: s.Version,
			Place: i + 1, Kind: layer.Kind, Name: layer.Name, Hash: hashOf(layer.Content),
		}
		head.Layers = append(head.Layers, claim)
		sealed.Layers[i].Content = layer.Content
		if sealed.Layers[i].signed, err = sign(key, layerDomain, claim); err != nil {
			return nil, err
		}
	}
	sealed.Head, err = sign(key, stackDomain, head)
	return sealed, err
}

// Open checks that the holder of key signed exactly these layers as the agent's stack of that serial number.
func (s *Sealed) Open(key owner.PublicKey, agent string, serial int) (*Stack, error) {
	if s.Format != Format {
		return nil, fmt.Errorf("the layers of `%s` are in format %d, and this version of agentl reads format %d", agent, s.Format, Format)
	}
	if faults := s.faults(key, agent, serial); len(faults) > 0 {
		return nil, &Refusal{agent, faults}
	}
	stack := &Stack{Agent: agent, Serial: serial, Version: s.Head.Claim.Version}
	for _, layer := range s.Layers {
		stack.Layers = append(stack.Layers, Layer{layer.Claim.Kind, layer.Claim.Name, layer.Content})
	}
	return stack, nil
}

const (
	wholeStack = "the stack"
	notOwners  = "it does not bear the owner's signature"
)

func (s *Sealed) faults(key owner.PublicKey, agent string, serial int) (faults []Fault) {
	head := &s.Head.Claim
	if !s.Head.holds(key, stackDomain) {
		return []Fault{{wholeStack, Changed, notOwners}}
	}
	if from := replayedFrom(head.Agent, head.Serial, agent, serial); from != "" {
		return []Fault{{wholeStack, Replayed, from}}
	}
	seen, highest := make([]bool, len(head.Layers)+1), 0
	for i := range s.Layers {
		layer := &s.Layers[i]
		claim := layer.Claim
		hasPlace := claim.Place >= 1 && claim.Place <= len(head.Layers) && !seen[claim.Place] &&
			head.Layers[claim.Place-1].String() == claim.String()
		fault := Fault{Layer: claim.String()}
		switch from := replayedFrom(claim.Agent, claim.Serial, agent, serial); {
		case !hasPlace:
			fault.Cause = Extra
		case !layer.holds(key, layerDomain):
			fault.Cause, fault.Detail = Changed, notOwners
		case from != "":
			fault.Cause, fault.Detail = Replayed, from
		case claim != head.Layers[claim.Place-1] || claim.Hash != hashOf(layer.Content):
			fault.Cause = Changed
		case claim.Place < highest:
			fault.Cause, fault.Detail = OutOfOrder, fmt.Sprintf("it was signed for place %d, and stands in place %d", claim.Place, i+1)
		}
		if hasPlace {
			seen[claim.Place], highest = true, max(highest, claim.Place)
		}
		if fault.Cause != "" {
			faults = append(faults, fault)
		}
	}
	for i, claim := range head.Layers {
		if !seen[i+1] {
			faults = append(faults, Fault{Layer: claim.String(), Cause: Missing})
		}
	}
	return faults
}

func replayedFrom(signedAgent string, signedSerial int, agent string, serial int) string {
	switch {
	case signedAgent != agent:
		return fmt.Sprintf("it was signed for agent `%s`", signedAgent)
	case signedSerial != serial:
		return fmt.Sprintf("it belongs to stack %d, and the one in force is %d", signedSerial, serial)
	}
	return ""
}

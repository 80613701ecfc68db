package bind

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// DigestFor reads the sensors that say what a tool's request asks for, and returns a digest of their values. The next Carry
// fills the request from the same readings. The digest is empty if there are none, and if one fails, since nothing then leaves.
func (o *Senses) DigestFor(ctx context.Context, name string) string {
	if o == nil {
		return ""
	}
	tool := o.set.tools[name]
	if tool == nil || tool.binding == nil || tool.Local {
		return ""
	}
	var readings []byte
	for _, path := range tool.binding.PlaceholdersBesideCredentials() {
		isInput := slices.ContainsFunc(o.set.inputs[name], func(input string) bool { return value.Under(path, input) })
		if isInput || !o.set.Provides(path) {
			continue
		}
		reading, err := o.placeholder(ctx, path)
		if err != nil {
			return ""
		}
		readings = value.AppendJSON(readings, value.Record(value.Field{Name: path, Value: reading}))
	}
	if readings == nil {
		return ""
	}
	sum := sha256.Sum256(readings)
	return hex.EncodeToString(sum[:])
}

package audit

import "encoding/json"

// ControlAct is a record that hands an agent to another key or ends its pause, with the key that was the owner's before it.
type ControlAct struct {
	Kind      string          `json:"-"`
	Number    int64           `json:"-"`
	Prev      Hash            `json:"-"`
	Owner     string          `json:"-"`
	Act       json.RawMessage `json:"act"`
	Signature string          `json:"signature"`
}

// noteControl gathers such records, and follows the owner's key through its rotations. Package owner checks their signatures.
func (w *walk) noteControl(l link) {
	for _, kind := range [...]string{RotationKind, ResumptionKind} {
		act, ok := bodyOf[ControlAct](l, kind)
		if !ok {
			continue
		}
		act.Kind, act.Number, act.Prev, act.Owner = kind, l.number, l.prev, w.owner
		w.control = append(w.control, act)
		var handover struct{ To string }
		if kind == RotationKind && json.Unmarshal(act.Act, &handover) == nil {
			w.owner = handover.To
		}
	}
}

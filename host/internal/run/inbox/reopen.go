package inbox

import "github.com/agentl-dev/agentl/host/internal/store"

// Reopen makes pending again the approvals and the replies that the owner has signed and no run has used, and counts them.
// It comes with a rotation, since a key is often retired because it was in the wrong hands. A rejected action stays rejected.
func Reopen(tx *store.Tx) (int, error) {
	answered, err := query(tx, `WHERE agent = $1 AND (state = 'approved' AND kind <> 'notice' OR state = 'rejected' AND kind = 'question')`,
		tx.Agent())
	if err != nil {
		return 0, err
	}
	reopened := 0
	for _, request := range answered {
		if request.answer.Signature == "" { // it is not the owner who has answered
			continue
		}
		tx.Queue(`UPDATE inbox SET state = 'pending', answer = $3 WHERE agent = $1 AND id = $2`, request.Agent, request.ID, []byte("{}"))
		reopened++
	}
	fellShort, err := recount(tx) // the old key's votes count no more
	return reopened + fellShort, err
}

package audit

import "github.com/agentl-dev/agentl/host/internal/store"

// Whoever keeps up with a chain mostly reads what its own process has just written. So it can have those records kept in memory.

// tail holds the records that this process has appended after a number. Like any Hot value, it goes when another process writes.
type tail struct {
	kept    bool
	after   int64
	records []Record
	bytes   int
}

// longestTail bounds the bodies in a tail, in bytes.
const longestTail = 256 << 10

var tails = store.Hot[tail]{Load: func(*store.Tx) (tail, error) { return tail{}, nil }}

// KeepTail has the records after the head kept for Tail, in place of any earlier ones. It returns the number of the head.
func KeepTail(tx *store.Tx) (head int64, err error) {
	t, err := tips.Get(tx)
	if err != nil {
		return 0, err
	}
	tails.Set(tx, tail{kept: true, after: t.Number})
	return t.Number, nil
}

// Tail returns all the records after the number that KeepTail gave, as they were written. It reports false if they are not at hand.
func Tail(tx *store.Tx, after int64) (records []Record, whole bool, err error) {
	t, err := tails.Get(tx)
	if err != nil || !t.kept || t.after != after {
		return nil, false, err
	}
	head, err := Last(tx)
	return t.records, err == nil && head.Number == after+int64(len(t.records)), err
}

func addToTail(tx *store.Tx, r Record) {
	t, _ := tails.Get(tx) // its Load cannot fail
	if !t.kept {
		return
	}
	t.records, t.bytes = append(t.records, r), t.bytes+len(r.Body)
	if t.bytes > longestTail {
		t = tail{}
	}
	tails.Set(tx, t)
}

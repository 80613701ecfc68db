package search

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// block is the runs from one id up to the next block's, in order. The first block starts at the empty id.
//
// Its column `runs` holds each run's id and class. The column `texts` holds each one's key and text, and is compressed.
// A string is stored as its length and then its bytes, and every number is a varint.
type block struct {
	start   string
	entries []entry
}

// A block that has grown to one and a half times either size is split.
const (
	runsInBlock  = 512
	bytesInBlock = 1 << 20
)

// errBadIndex is damage to the index itself, which is then made anew.
var errBadIndex = errors.New("the index of runs cannot be read")

// startOf returns the start of the block in which an id belongs.
func startOf(tx *store.Tx, id string) (string, error) {
	start, _, err := store.Find[string](tx, `SELECT start FROM search_blocks WHERE agent = $1 AND start <= $2 ORDER BY start DESC LIMIT 1`,
		tx.Agent(), id)
	return start, err
}

// readRuns returns a block without its keys and texts.
func readRuns(tx *store.Tx, start string) (block, error) {
	listed, _, err := store.Find[[]byte](tx, `SELECT runs FROM search_blocks WHERE agent = $1 AND start = $2`, tx.Agent(), start)
	if err != nil {
		return block{}, err
	}
	b, fields := block{start: start, entries: make([]entry, 0, runsInBlock)}, newReader(listed)
	for fields.hasMore() {
		b.entries = append(b.entries, entry{id: fields.string(), class: int64(fields.number())})
	}
	return b, fields.err
}

// readWhole returns a block with its keys and texts. One that does not exist yet is empty.
func readWhole(tx *store.Tx, start string) (block, error) {
	texts, err := new(inflater).readTexts(tx, start)
	if err != nil {
		return block{}, err
	}
	return readWithTexts(tx, start, texts)
}

// readWithTexts is readWhole for one who has the block's texts already.
func readWithTexts(tx *store.Tx, start string, texts []byte) (block, error) {
	b, err := readRuns(tx, start)
	if err != nil {
		return b, err
	}
	fields := newReader(texts)
	for i := range b.entries {
		b.entries[i].key = fields.string()
		b.entries[i].text = fields.string()
	}
	return b, fields.err
}

// inflater reads the texts of one block after another, in the same memory.
type inflater struct {
	source io.Reader
	texts  bytes.Buffer
}

// readTexts returns a block's column `texts`, decompressed. It is valid until the next call.
func (i *inflater) readTexts(tx *store.Tx, start string) ([]byte, error) {
	packed, found, err := store.Find[[]byte](tx, `SELECT texts FROM search_blocks WHERE agent = $1 AND start = $2`, tx.Agent(), start)
	if err != nil || !found {
		return nil, err
	}
	if reusable, ok := i.source.(flate.Resetter); !ok {
		i.source = flate.NewReader(bytes.NewReader(packed))
	} else if err := reusable.Reset(bytes.NewReader(packed), nil); err != nil {
		return nil, err
	}
	i.texts.Reset()
	if _, err := i.texts.ReadFrom(i.source); err != nil {
		return nil, errBadIndex
	}
	return i.texts.Bytes(), nil
}

// reader takes a column apart. After an error it returns only zero values.
type reader struct {
	data []byte
	text string // a copy of the data, which all the strings share
	at   int
	err  error
}

func newReader(data []byte) *reader { return &reader{data: data, text: string(data)} }

func (r *reader) hasMore() bool { return r.at < len(r.data) }

func (r *reader) fail() { r.at, r.err = len(r.data), errBadIndex }

func (r *reader) number() uint64 {
	number, size := binary.Uvarint(r.data[r.at:])
	if size <= 0 {
		r.fail()
		return 0
	}
	r.at += size
	return number
}

func (r *reader) string() string {
	length := r.number()
	if length > uint64(len(r.data)-r.at) {
		r.fail()
		return ""
	}
	start := r.at
	r.at += int(length)
	return r.text[start:r.at]
}

func appendString(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// put adds an entry. It returns the class of the one that it replaces, or 0.
func (b *block) put(e entry) (replaced int64) {
	at, found := slices.BinarySearchFunc(b.entries, e.id, func(known entry, id string) int { return strings.Compare(known.id, id) })
	if !found {
		b.entries = slices.Insert(b.entries, at, e)
		return 0
	}
	replaced = b.entries[at].class
	b.entries[at] = e
	return replaced
}

// split returns the block as one or more of a fit size. It leaves each with room, since runs that overlap end out of order.
func (b *block) split() (parts []block) {
	bytesLeft := 0
	for _, e := range b.entries {
		bytesLeft += len(e.text)
	}
	start, first, size := b.start, 0, 0
	for i, e := range b.entries {
		isFull := i-first >= runsInBlock || size >= bytesInBlock
		muchFollows := len(b.entries)-i >= runsInBlock/2 || bytesLeft >= bytesInBlock/2
		if isFull && muchFollows {
			parts = append(parts, block{start: start, entries: b.entries[first:i]})
			start, first, size = e.id, i, 0
		}
		size += len(e.text)
		bytesLeft -= len(e.text)
	}
	return append(parts, block{start: start, entries: b.entries[first:]})
}

// census is how many runs there are of each class, by its number.
type census map[int64]int

func (b *block) census() census {
	counted := census{}
	for _, e := range b.entries {
		counted[e.class]++
	}
	return counted
}

// packedBlock is a block as it is stored.
type packedBlock struct {
	start              string
	runs, grams, texts []byte
	census             census
}

func (b *block) pack(all classes) (packedBlock, error) {
	p := packedBlock{start: b.start, census: b.census()}
	var texts []byte
	grams := make(bloom, largestBloom)
	for _, e := range b.entries {
		p.runs = binary.AppendUvarint(appendString(p.runs, e.id), uint64(e.class))
		texts = appendString(appendString(texts, e.key), e.text)
		grams.add(e.text)
	}
	// Every search must come upon a damaged run, so its block gets no filter.
	if !slices.ContainsFunc(b.entries, func(e entry) bool { return all[e.class] == nil || all[e.class].Damaged }) {
		p.grams = grams.shrunk()
	}

	var packed bytes.Buffer
	compressor, err := flate.NewWriter(&packed, flate.DefaultCompression)
	if err != nil {
		return p, err
	}
	if _, err := compressor.Write(texts); err != nil {
		return p, err
	}
	err = compressor.Close()
	p.texts = packed.Bytes()
	return p, err
}

// write stores the block and its postings, whose totals go on from those of the blocks before it.
func (p *packedBlock) write(tx *store.Tx) {
	tx.Queue(`INSERT INTO search_blocks (agent, start, runs, grams, texts) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (agent, start) DO UPDATE SET runs = excluded.runs, grams = excluded.grams, texts = excluded.texts`,
		tx.Agent(), p.start, p.runs, p.grams, p.texts)
	for class, runs := range p.census {
		tx.Queue(`INSERT INTO search_postings (agent, class, start, total) VALUES ($1, $2, $3, CAST($4 AS BIGINT) + COALESCE(
			(SELECT total FROM search_postings WHERE agent = $1 AND class = $2 AND start < $3 ORDER BY start DESC LIMIT 1), 0))
			ON CONFLICT DO NOTHING`, tx.Agent(), class, p.start, runs)
	}
}

package bind

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// This file is an appender's key file, which says whose lines are in the output.
//
// It is a list of 32-byte entries. In format 2, each batch is a mark that names the format, and then one entry for each line.
// A batch is synced before its lines are written, so the entries of the last batch are only intentions. Whoever takes the
// lock next settles them: it looks for their lines in the output, and blanks the entries of those that are missing.
// No other appender has written in between, so a line that is found is the batch's own. Every entry before the last mark
// therefore stands for a line that is on disk.
//
// Format 1 has no marks, and its lines stand exactly at their offsets. It is settled as a whole, and continued in format 2.

// journal is the key file of one output. It is used under the key file's lock.
type journal struct {
	keys, lines *os.File
	entries     int64
}

// entry is written in the order of its fields, big-endian. One with no length stands for no line.
type entry struct {
	key [16]byte
	// offset is where the line will start if no other program writes first. In a mark, it is the format.
	offset int64
	length uint32
	sum    uint32
}

const (
	entrySize  = 32
	keysFormat = 2
)

var markKey = [16]byte([]byte("agentl key file\n"))

func keyOf(l *line) [16]byte {
	sum := sha256.Sum256([]byte(l.key))
	return [16]byte(sum[:])
}

func (e entry) appendTo(out []byte) []byte {
	out = binary.BigEndian.AppendUint64(append(out, e.key[:]...), uint64(e.offset))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(out, e.length), e.sum)
}

func decodeEntry(raw []byte) entry {
	return entry{
		key:    [16]byte(raw),
		offset: int64(binary.BigEndian.Uint64(raw[16:])),
		length: binary.BigEndian.Uint32(raw[24:]),
		sum:    binary.BigEndian.Uint32(raw[28:]),
	}
}

func (e entry) describes(text []byte) bool {
	return len(text) == int(e.length) && crc32.ChecksumIEEE(text) == e.sum
}

// intention is an entry that is not settled, with its place in the key file.
type intention struct {
	entry
	index int64
}

// lastBatch returns the entries that are not settled, oldest first, and the format in which they were written.
func (j *journal) lastBatch() (batch []intention, format int64, err error) {
	size, err := j.keys.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, err
	}
	j.entries, format = size/entrySize, 1
	err = j.backward(func(index int64, e entry) bool {
		if e.key == markKey {
			format = e.offset
			return false
		}
		if e.length > 0 && e.offset >= 0 { // a power cut may leave entries of zeros
			batch = append(batch, intention{entry: e, index: index})
		}
		return true
	})
	if format > keysFormat {
		return nil, 0, fmt.Errorf("%s was written by a later version of agentl: its format is %d, and this one knows up to %d",
			j.keys.Name(), format, keysFormat)
	}
	slices.Reverse(batch)
	return batch, format, err
}

// settle blanks the entries of a batch whose lines are not in the output.
func (j *journal) settle(batch []intention, format int64) error {
	findMissing := j.missingAfterOffsets
	if format == 1 {
		findMissing = j.missingAtOffsets
	}
	missing, err := findMissing(batch)
	if err != nil || len(missing) == 0 {
		return err
	}
	for _, lost := range missing {
		if _, err := j.keys.WriteAt(make([]byte, entrySize), lost.index*entrySize); err != nil {
			return err
		}
	}
	return j.keys.Sync() // before a mark says that they are settled
}

// missingAfterOffsets reads on from where a batch was to start, past whatever other programs wrote first.
func (j *journal) missingAfterOffsets(batch []intention) ([]intention, error) {
	if len(batch) == 0 {
		return nil, nil
	}
	missing, end := slices.Clone(batch), batch[0].offset
	output := bufio.NewReader(io.NewSectionReader(j.lines, end, math.MaxInt64-end))
	for len(missing) > 0 {
		text, err := output.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		end += int64(len(text))
		text = bytes.TrimLeft(text, " ")
		start := end - int64(len(text))
		found := slices.IndexFunc(missing, func(i intention) bool { return i.offset <= start && i.describes(text) })
		if found >= 0 {
			missing = slices.Delete(missing, found, found+1)
		}
	}
	return missing, nil
}

// missingAtOffsets is for format 1. There, an entry whose place was later given to another was never written,
// even if the two lines are alike.
func (j *journal) missingAtOffsets(batch []intention) (missing []intention, err error) {
	size, err := j.lines.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	reused := size
	for _, i := range slices.Backward(batch) {
		var text []byte
		if i.offset < reused && i.offset+int64(i.length) <= size {
			text = make([]byte, i.length)
			if _, err := j.lines.ReadAt(text, i.offset); err != nil {
				return nil, err
			}
		}
		if !i.describes(text) {
			missing = append(missing, i)
		}
		reused = min(reused, i.offset)
	}
	// Blanked oldest first, they are found missing again after a crash halfway.
	slices.Reverse(missing)
	return missing, nil
}

// announce syncs an entry for each line that is not in the output yet. It returns their text, and the last of the entries.
func (j *journal) announce(batch []*line, end int64) (text []byte, last entry, err error) {
	entries := entry{key: markKey, offset: keysFormat}.appendTo(nil)
	for i, l := range batch {
		if l.retry {
			written, err := j.holds(keyOf(l))
			if err != nil {
				return nil, entry{}, err
			}
			if written || slices.ContainsFunc(batch[:i], func(earlier *line) bool { return earlier.key == l.key }) {
				continue
			}
		}
		last = entry{key: keyOf(l), offset: end + int64(len(text)), length: uint32(len(l.text)), sum: crc32.ChecksumIEEE(l.text)}
		entries = last.appendTo(entries)
		text = append(text, l.text...)
	}
	if _, err := j.keys.WriteAt(entries, j.entries*entrySize); err != nil {
		return nil, entry{}, err
	}
	return text, last, j.keys.Sync()
}

// holds reports whether the line of a key has been written. The last batch must be settled.
func (j *journal) holds(key [16]byte) (found bool, err error) {
	err = j.backward(func(_ int64, e entry) bool {
		found = e.key == key
		return !found
	})
	return found, err
}

// backward visits the entries from the newest, which is near where a crashed one stands, for as long as visit says so.
func (j *journal) backward(visit func(index int64, e entry) bool) error {
	const perRead = 256
	block := make([]byte, perRead*entrySize)
	for end := j.entries; end > 0; end -= perRead {
		first := max(0, end-perRead)
		if _, err := j.keys.ReadAt(block[:(end-first)*entrySize], first*entrySize); err != nil {
			return err
		}
		for index := end - 1; index >= first; index-- {
			if !visit(index, decodeEntry(block[(index-first)*entrySize:])) {
				return nil
			}
		}
	}
	return nil
}

// syncFolders makes a new file's name last, and that of a new folder. Windows has no such call, and needs none.
func syncFolders(folder string) {
	for _, path := range []string{folder, filepath.Dir(folder)} {
		if dir, err := os.Open(path); err == nil {
			_ = dir.Sync()
			dir.Close()
		}
	}
}

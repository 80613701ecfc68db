package bind

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// journal is an appender's record of where the line of each key was to be written. It is used under a lock.
type journal struct {
	keys, lines *os.File
	entries     int64
	end         int64 // of the lines
}

// entry is written as 32 bytes, in the order of its fields, big-endian.
type entry struct {
	key    [16]byte
	offset int64
	length uint32
	sum    uint32
}

const entrySize = 32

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

// announce syncs an entry for each line that is not in the file yet, and returns the text to write at j.end.
func (j *journal) announce(batch []*line) (text []byte, err error) {
	if err := j.recover(); err != nil {
		return nil, err
	}
	var entries []byte
	for i, l := range batch {
		if l.retry {
			written, err := j.holds(keyOf(l))
			if err != nil {
				return nil, err
			} else if written || slices.ContainsFunc(batch[:i], func(earlier *line) bool { return earlier.key == l.key }) {
				continue
			}
		}
		e := entry{key: keyOf(l), offset: j.end + int64(len(text)), length: uint32(len(l.text)), sum: crc32.ChecksumIEEE(l.text)}
		entries = e.appendTo(entries)
		text = append(text, l.text...)
	}
	if _, err := j.keys.WriteAt(entries, j.entries*entrySize); err != nil {
		return nil, err
	}
	return text, j.keys.Sync()
}

// recover measures the files, and sees to it that the lines end in a line break.
func (j *journal) recover() error {
	keysSize, keysErr := j.keys.Seek(0, io.SeekEnd)
	linesSize, linesErr := j.lines.Seek(0, io.SeekEnd)
	if err := errors.Join(keysErr, linesErr); err != nil {
		return err
	}
	j.entries, j.end = keysSize/entrySize, linesSize
	if j.end == 0 || j.entries == 0 {
		syncFolders(filepath.Dir(j.lines.Name()))
	}
	if j.end == 0 {
		j.entries = 0
		return j.keys.Truncate(0)
	}
	var last [1]byte
	if _, err := j.lines.ReadAt(last[:], j.end-1); err != nil || last[0] == '\n' {
		return err
	}
	start, torn, err := j.tornLine()
	if err != nil {
		return err
	} else if torn {
		j.end = start
		return j.lines.Truncate(start)
	}
	_, err = j.lines.WriteAt([]byte("\n"), j.end)
	j.end++
	return err
}

// tornLine reports whether the file ends in half a line of ours, and not in one that an editor left without its break.
func (j *journal) tornLine() (start int64, torn bool, err error) {
	e, found, err := j.latest(func(e entry) bool { return e.offset < j.end })
	if err != nil || !found || j.end > e.offset+int64(e.length) {
		return 0, false, err
	}
	from := max(0, e.offset-1)
	tail := make([]byte, j.end-from)
	if _, err := j.lines.ReadAt(tail, from); err != nil {
		return 0, false, err
	}
	lastLine := from + int64(bytes.LastIndexByte(tail, '\n')) + 1
	return e.offset, lastLine == e.offset && !json.Valid(tail), nil
}

// holds reports whether the line of a key is in the file.
func (j *journal) holds(key [16]byte) (bool, error) {
	// An entry whose place was later given to another line was never written, even if the two lines are alike.
	reused := int64(math.MaxInt64)
	e, found, err := j.latest(func(e entry) bool {
		if e.key != key {
			reused = min(reused, e.offset)
		}
		return e.key == key
	})
	if err != nil || !found || e.offset >= reused || e.offset+int64(e.length) > j.end {
		return false, err
	}
	text := make([]byte, e.length)
	_, err = j.lines.ReadAt(text, e.offset)
	return crc32.ChecksumIEEE(text) == e.sum, err
}

// latest searches from the newest entry, which is near where a crashed one stands.
func (j *journal) latest(matches func(entry) bool) (entry, bool, error) {
	const perRead = 2048
	block := make([]byte, perRead*entrySize)
	for end := j.entries; end > 0; end -= perRead {
		count := min(end, perRead)
		if _, err := j.keys.ReadAt(block[:count*entrySize], (end-count)*entrySize); err != nil {
			return entry{}, false, err
		}
		for i := count - 1; i >= 0; i-- {
			// A power cut may leave entries of zeros.
			if e := decodeEntry(block[i*entrySize:]); e.length > 0 && e.offset >= 0 && matches(e) {
				return e, true, nil
			}
		}
	}
	return entry{}, false, nil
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

package search

import "math/bits"

// bloom is a Bloom filter of the grams in some texts, which are all their pieces of up to gramLength bytes.
// A text with a gram that the filter lacks is in none of them. Its length is a power of two, and an empty one may hold anything.
type bloom []byte

const (
	gramLength   = 4
	largestBloom = 128 << 10
	// A filter is halved for as long as at most one bit in this many is then set.
	bitsPerSetBit = 3
)

// placesOf returns the two bits that stand for a gram, before they are fitted to a filter's length.
// Stored filters depend on it, so it must not change.
func placesOf(gram uint32) [2]uint32 {
	const mixer = 0x9e3779b97f4a7c15 // 2⁶⁴ divided by the golden ratio
	mixed := uint64(gram) * mixer
	mixed = (mixed ^ mixed>>32) * mixer
	return [2]uint32{uint32(mixed >> 44), uint32(mixed >> 24)}
}

// bit returns the byte that holds a place, and its bit there.
func (b bloom) bit(place uint32) (index int, mask byte) {
	return int(place/8) & (len(b) - 1), 1 << (place % 8)
}

func (b bloom) add(text string) {
	for start := range len(text) {
		var gram uint32
		for i := start; i < min(start+gramLength, len(text)); i++ {
			gram = gram<<8 | uint32(text[i])
			for _, place := range placesOf(gram) {
				index, mask := b.bit(place)
				b[index] |= mask
			}
		}
	}
}

// mayHold is false only if the text is in none of those that were added.
func (b bloom) mayHold(text string) bool {
	if len(b) == 0 {
		return true
	}
	var gram uint32 // the first few are short, and from then on the oldest byte is shifted out
	for i := range len(text) {
		gram = gram<<8 | uint32(text[i])
		for _, place := range placesOf(gram) {
			index, mask := b.bit(place)
			if b[index]&mask == 0 {
				return false
			}
		}
	}
	return true
}

// shrunk lays the filter's halves over each other for as long as it stays sparse.
func (b bloom) shrunk() bloom {
	for len(b) > 1 {
		half, set := make(bloom, len(b)/2), 0
		for i := range half {
			half[i] = b[i] | b[len(half)+i]
			set += bits.OnesCount8(half[i])
		}
		if set*bitsPerSetBit > 8*len(half) {
			break
		}
		b = half
	}
	return b
}

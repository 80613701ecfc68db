package viz

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// Sizes in pixels. All text in the drawing is monospaced, so its width is known without a browser.
const (
	cellWidth   = 7.25
	lineHeight  = 17
	padding     = 11
	headHeight  = 32
	cardGap     = 14
	laneGap     = 8
	maxSpread   = 70 // added between the cards of a short column
	topMargin   = 34
	maxLineRows = 6
)

var columnPlaces = map[Column]struct{ x, width int }{Inputs: {2, 250}, Questions: {326, 260}, Rules: {706, 326}, Tools: {1060, 256}}

const drawingWidth = 1318

// drawing is a picture with everything in its place.
type drawing struct {
	*Picture
	Index, Width, Height int
	Headings             []heading
	Boxes                []*box
	Curves               []curve
}

type heading struct {
	X    int
	Text string
}

// box is a card, or without one a lane that takes an input's arrows past the questions.
type box struct {
	*Card
	X, Y, Width, Height int
	Heading             string
	Rows                []row
	// Before and After are the cards on a path to it and from it. Both hold the card itself.
	Before, After []int
	rank          float64
}

type row struct {
	Line
	X, Y int
}

type curve struct {
	Arrow
	Path string
}

func (b *box) middle() int { return b.Y + b.Height/2 }

func draw(index int, p *Picture) *drawing {
	d := &drawing{Picture: p, Index: index, Width: drawingWidth}
	byColumn := map[Column][]*box{}
	for _, card := range p.Cards {
		b := measure(card)
		d.Boxes, byColumn[card.Column] = append(d.Boxes, b), append(byColumn[card.Column], b)
	}
	lanes := d.route(byColumn)
	for i, gate := range byColumn[Rules] {
		tool := byColumn[Tools][i]
		gate.Height = max(gate.Height, tool.Height)
		tool.Height = gate.Height
	}
	tallest := 0
	for _, column := range columns {
		tallest = max(tallest, stack(byColumn[column], 0, 0))
	}
	for _, column := range columns {
		boxes := byColumn[column]
		spare := tallest - stack(boxes, 0, 0)
		extra := min(spare/(len(boxes)+1), maxSpread)
		stack(boxes, topMargin+(spare-extra*(len(boxes)-1))/2, extra)
		if len(boxes) > 0 {
			d.Headings = append(d.Headings, heading{columnPlaces[column].x, d.headingOf(column)})
		}
	}
	d.Height = topMargin + tallest
	d.connect(lanes)
	d.tracePaths()
	return d
}

func (d *drawing) headingOf(column Column) string {
	if column == Questions && d.reckons {
		return "questions and reasoning"
	}
	return string(column)
}

// tracePaths finds what stays lit while a card is pointed at.
func (d *drawing) tracePaths() {
	next, previous := make([][]int, len(d.Boxes)), make([][]int, len(d.Boxes))
	for _, a := range slices.Concat(d.Arrows, d.undrawn) {
		next[a.From], previous[a.To] = append(next[a.From], a.To), append(previous[a.To], a.From)
	}
	for id, b := range d.Boxes {
		b.Before, b.After = reachable(previous, id), reachable(next, id)
	}
}

func reachable(neighbours [][]int, start int) []int {
	found, seen := []int{start}, make([]bool, len(neighbours))
	seen[start] = true
	for i := 0; i < len(found); i++ {
		for _, id := range neighbours[found[i]] {
			if !seen[id] {
				seen[id] = true
				found = append(found, id)
			}
		}
	}
	return found
}

// route gives a lane to each input that reaches a gate, and orders the questions among the lanes so that few arrows cross.
func (d *drawing) route(byColumn map[Column][]*box) map[int]*box {
	lanes, sources := map[int]*box{}, map[int]int{}
	for _, a := range d.Arrows {
		from, to := d.Boxes[a.From], d.Boxes[a.To]
		if to.Column == Questions {
			sources[a.To]++
			to.rank += (float64(a.From) + 0.1 - to.rank) / float64(sources[a.To])
		} else if from.Column == Inputs && lanes[a.From] == nil && len(byColumn[Questions]) > 0 {
			place := columnPlaces[Questions]
			lanes[a.From] = &box{X: place.x, Width: place.width, rank: float64(a.From)}
			byColumn[Questions] = append(byColumn[Questions], lanes[a.From])
		}
	}
	slices.SortStableFunc(byColumn[Questions], func(a, b *box) int { return cmp.Compare(a.rank, b.rank) })
	return lanes
}

// stack puts boxes under each other from top, with extra space between them, and returns their height.
func stack(boxes []*box, top, extra int) int {
	y := top
	for i, b := range boxes {
		b.Y, y = y, y+b.Height+cardGap+extra
		if b.Card == nil && i+1 < len(boxes) && boxes[i+1].Card == nil {
			y += laneGap - cardGap
		}
	}
	return y - top
}

// connect draws the arrows. Those that end at one card are spread over its edge in the order of their starts.
func (d *drawing) connect(lanes map[int]*box) {
	last := func(a Arrow) *box {
		if lane := lanes[a.From]; lane != nil && d.Boxes[a.To].Column == Rules {
			return lane
		}
		return d.Boxes[a.From]
	}
	arriving := make([][]Arrow, len(d.Boxes))
	for _, a := range d.Arrows {
		arriving[a.To] = append(arriving[a.To], a)
	}
	for id, arrows := range arriving {
		slices.SortStableFunc(arrows, func(a, b Arrow) int { return last(a).middle() - last(b).middle() })
		to := d.Boxes[id]
		for i, a := range arrows {
			from := d.Boxes[a.From]
			x, y := from.X+from.Width, from.middle()
			path := fmt.Sprintf("M%d %d", x, y)
			if lane := last(a); lane != from {
				path += bend(x, y, lane.X, lane.Y) + fmt.Sprintf("h%d", lane.Width)
				x, y = lane.X+lane.Width, lane.Y
			}
			const tip = 8
			d.Curves = append(d.Curves, curve{a, path + bend(x, y, to.X-tip, to.Y+to.Height*(i+1)/(len(arrows)+1))})
		}
	}
}

func bend(x1, y1, x2, y2 int) string {
	return fmt.Sprintf("C%d %d %[1]d %[3]d %[4]d %[3]d", (x1+x2)/2, y1, y2, x2)
}

func measure(card *Card) *box {
	place := columnPlaces[card.Column]
	b := &box{Card: card, X: place.x, Width: place.width, Height: headHeight}
	cells := int(float64(place.width-2*padding) / cellWidth)
	b.Heading = shorten(card.Title, cells-len(card.Tag))
	for _, line := range card.Lines {
		line.Lead = shorten(line.Lead, cells/2)
		hang := 0
		if line.Lead != "" {
			hang = uniseg.StringWidth(line.Lead) + 1
		}
		for _, text := range wrap(line.Text, cells-hang) {
			x := padding
			line.Text = text
			if line.Lead == "" {
				x += int(float64(hang) * cellWidth)
			}
			b.Rows = append(b.Rows, row{line, x, b.Height + lineHeight - 8})
			b.Height, line.Lead = b.Height+lineHeight, ""
		}
	}
	if len(b.Rows) > 0 {
		b.Height += padding / 2
	}
	return b
}

// cut splits text after as many characters as fit in the given number of cells.
func cut(text string, cells int) (head, rest string) {
	for rest = text; rest != ""; {
		_, after, width, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		if cells -= width; cells < 0 {
			break
		}
		rest = after
	}
	return text[:len(text)-len(rest)], rest
}

func shorten(text string, cells int) string {
	if _, rest := cut(text, cells); rest == "" {
		return text
	}
	head, _ := cut(text, cells-1)
	return head + "…"
}

// wrap breaks text at spaces where it can. It returns at least one row, and cuts short a text that needs too many.
func wrap(text string, cells int) (rows []string) {
	for len(rows) < maxLineRows-1 {
		head, rest := cut(text, cells)
		if rest == "" {
			break
		}
		if space := strings.LastIndexByte(head, ' '); space > 0 && rest[0] != ' ' {
			head = head[:space]
		}
		rows, text = append(rows, head), strings.TrimLeft(text[len(head):], " ")
	}
	return append(rows, shorten(text, cells))
}

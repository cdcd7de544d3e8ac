package nifi

import (
	"cmp"
	"math"
	"slices"

	"github.com/levada-flow/levada/internal/nifi/export"
)

// Sizes are indexed by axis: across, then down.
var (
	cardSize = [2]float64{232, 132}
	// gap leaves room for the label of a queue.
	gap   = [2]float64{168, 98}
	frame = [2]float64{30, 30}
	// NiFi's processors are wider than our cards, and stand closer to each other downwards.
	scale = [2]float64{0.75, 1}
	// nifiSizes are for finding the middle of what NiFi places by its corner.
	nifiSizes = map[export.Kind][2]float64{
		export.Processor: {352, 128}, export.Funnel: {48, 48}, export.InputPort: {240, 48}, export.OutputPort: {240, 48},
	}
	nifiGroupSize = [2]float64{384, 176}
)

// aligned is how near two middles must be to stay in one row or column.
const aligned = 40

// box is a card, or a group with all that it holds.
type box struct {
	// middle is where NiFi had it, and corner where it is in the box around it.
	middle, size, corner [2]float64
	// line numbers its column and its row.
	line   [2]int
	node   *component
	inside []*box
}

// layOut opens every group in place, and gives each label to the processor that is nearest to it.
func (c *converter) layOut() {
	members := map[*export.Group][]*component{}
	for _, n := range c.nodes {
		members[n.from.Group] = append(members[n.from.Group], n)
	}
	c.source.Root.Walk(func(g *export.Group) {
		for _, label := range g.Labels {
			distance := func(n *component) float64 {
				return math.Hypot(n.from.Position.X-label.Position.X, n.from.Position.Y-label.Position.Y)
			}
			if members[g] != nil {
				nearest := slices.MinFunc(members[g], func(a, b *component) int { return cmp.Compare(distance(a), distance(b)) })
				nearest.labels = append(nearest.labels, label.Text)
			}
		}
	})
	arrange(c.source.Root, members).place([2]float64{-frame[0], -frame[1]})
}

func middleOf(corner export.Point, size [2]float64) [2]float64 {
	return [2]float64{corner.X + size[0]/2, corner.Y + size[1]/2}
}

func arrange(g *export.Group, members map[*export.Group][]*component) *box {
	whole := &box{middle: middleOf(g.Position, nifiGroupSize)}
	for _, n := range members[g] {
		whole.inside = append(whole.inside, &box{middle: middleOf(n.from.Position, cmp.Or(nifiSizes[n.from.Kind], nifiGroupSize)), size: cardSize, node: n})
	}
	for _, child := range g.Groups {
		if b := arrange(child, members); b.inside != nil {
			whole.inside = append(whole.inside, b)
		}
	}
	columns, rows := lines(whole.inside, 0), lines(whole.inside, 1)
	for axis, ordered := range [][][]*box{columns, rows} {
		whole.size[axis] = spread(ordered, axis) + 2*frame[axis]
	}
	return whole
}

// lines sorts boxes into columns, or rows. No two get both the same column and the same row.
func lines(boxes []*box, axis int) (all [][]*box) {
	boxes = slices.SortedStableFunc(slices.Values(boxes), func(a, b *box) int { return cmp.Compare(a.middle[axis], b.middle[axis]) })
	for _, b := range boxes {
		if last := len(all) - 1; last < 0 || b.middle[axis]-all[last][0].middle[axis] > aligned ||
			axis == 1 && slices.ContainsFunc(all[last], func(other *box) bool { return other.line[0] == b.line[0] }) {
			all = append(all, nil)
		}
		b.line[axis], all[len(all)-1] = len(all)-1, append(all[len(all)-1], b)
	}
	return all
}

// apartOn chooses the axis on which two boxes are kept apart: the one on which NiFi had them further apart.
func apartOn(a, b *box) int {
	across, down := math.Abs(a.middle[0]-b.middle[0])/352, math.Abs(a.middle[1]-b.middle[1])/128
	if a.line[0] != b.line[0] && (a.line[1] == b.line[1] || across > down) {
		return 0
	}
	return 1
}

// spread places lines in their order, each clear of the boxes before it, and returns their extent.
func spread(lines [][]*box, axis int) (extent float64) {
	const widestStep = 500
	var placed []*box
	at := 0.0
	for i, line := range lines {
		if i > 0 {
			at += min(widestStep, scale[axis]*(line[0].middle[axis]-lines[i-1][0].middle[axis]))
		}
		for _, b := range line {
			for _, earlier := range placed {
				if apartOn(earlier, b) == axis {
					at = max(at, earlier.corner[axis]+earlier.size[axis]+gap[axis])
				}
			}
		}
		at = math.Ceil(at/10) * 10
		for _, b := range line {
			b.corner[axis], extent = at, max(extent, at+b.size[axis])
		}
		placed = append(placed, line...)
	}
	return extent
}

func (b *box) place(at [2]float64) {
	if b.node != nil {
		b.node.corner = export.Point{X: at[0], Y: at[1]}
	}
	for _, inner := range b.inside {
		inner.place([2]float64{at[0] + frame[0] + inner.corner[0], at[1] + frame[1] + inner.corner[1]})
	}
}

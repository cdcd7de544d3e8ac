package queue

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/repository"
)

// A position is a lane, a rank and an arrival number, in bytes that sort in the
// order of delivery. It is a stored format.
const (
	readyLane     = "a" // ranked by the prioritizer
	penalizedLane = "b" // ranked by the end of the penalty

	maxPriorityText = 256
)

func readyPosition(prioritizer string, file *repository.FlowFile, arrival uint64) string {
	position := []byte(readyLane)
	switch prioritizer {
	case "oldest":
		position = binary.BigEndian.AppendUint64(position, uint64(file.Entered.UnixNano()))
	case "newest":
		position = binary.BigEndian.AppendUint64(position, ^uint64(file.Entered.UnixNano()))
	case "priority":
		position = appendPriority(position, file.Attributes)
	}
	return string(binary.BigEndian.AppendUint64(position, arrival))
}

// appendPriority ranks integers first, then other text, then no priority at all.
func appendPriority(position []byte, attributes map[string]string) []byte {
	text, ok := attributes["priority"]
	if !ok {
		return append(position, 3)
	}
	if number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
		return binary.BigEndian.AppendUint64(append(position, 1), uint64(number)^1<<63)
	}
	return append(append(append(position, 2), text[:min(len(text), maxPriorityText)]...), 0)
}

func penalizedPosition(due time.Time, arrival uint64) string {
	return penalizedLane + number(uint64(due.UnixNano())) + number(arrival)
}

func dueOf(position string) time.Time {
	return time.Unix(0, int64(numberAt(position, len(penalizedLane))))
}

func arrivalOf(position string) uint64 {
	if strings.HasPrefix(position, binLane) {
		return numberAt(position, binArrivalAt)
	}
	return numberAt(position, len(position)-8)
}

func number(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func numberAt(text string, offset int) uint64 {
	return binary.BigEndian.Uint64([]byte(text[offset : offset+8]))
}

package javatime

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must work on machines that have no zone files.
)

// maxLoaded is more than there are zones, but a name has many spellings as a path.
const maxLoaded = 1000

// loaded spares reading a zone's file for each value.
var loaded = struct {
	sync.Mutex
	zones map[string]*time.Location
}{zones: map[string]*time.Location{}}

// Zone finds a zone by its name or its offset.
func Zone(name string) (*time.Location, error) {
	if zone, ok := fixedZone(name); ok {
		return zone, nil
	}
	loaded.Lock()
	defer loaded.Unlock()
	if zone := loaded.zones[name]; zone != nil {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("unknown time zone %.40q; write one such as UTC, Europe/Lisbon or +02:00", name)
	}
	if len(loaded.zones) < maxLoaded {
		loaded.zones[strings.Clone(name)] = zone
	}
	return zone, nil
}

// fixedZone reads Z, UTC, GMT and offsets such as +02, -0330 and GMT+2:00.
func fixedZone(name string) (*time.Location, bool) {
	if name == "Z" || name == "UTC" {
		return time.UTC, true
	}
	if name == "GMT" {
		return time.FixedZone(name, 0), true
	}
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")
	if len(offset) == 2 || strings.IndexByte(offset, ':') == 2 {
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if moment, err := time.Parse(layout, offset); err == nil {
			_, seconds := moment.Zone()
			return time.FixedZone(name, seconds), true
		}
	}
	return nil, false
}

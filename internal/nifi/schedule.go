package nifi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/units"
)

func (c *converter) convertScheduling(n *component) {
	from := n.from
	if from.Disabled {
		n.marks.add("it is disabled in NiFi, and would run here; remove it, unless it should run")
	}
	if n.isJunction() {
		return
	}
	if !from.Running && !from.Disabled && from.Type != "" && slices.ContainsFunc(c.nodes, func(other *component) bool { return other.from.Running && !other.isJunction() }) {
		c.report.note(n.name, "These were stopped in NiFi while others ran. Here they run too: remove any that should not.")
	}
	add := func(key, value, ordinary string) {
		if value != "" && value != ordinary {
			n.timing = append(n.timing, setting{key: key, value: scalar(c.parameters.use(value, true), inBlock)})
		}
	}
	duration := func(text string) string { return tidyDuration(c.withoutPasswords(n, c.withParameters(n, text))) }
	add("schedule", c.schedule(n), "")
	if tasks := plainText(from.Tasks); tasks != "" && tasks != "0" && tasks != "1" {
		if n.spec != nil && n.spec.processor.Serial {
			c.report.note(n.name, "These run one task at a time here, so their concurrency is left out.")
		} else {
			add("concurrency", tasks, "")
		}
	}
	add("penalty", duration(from.Penalty), "30s")
	add("yield", duration(from.Yield), "1s")
	if retries, err := strconv.Atoi(from.Retries); len(from.Retried) > 0 && err == nil && retries >= 0 {
		wait := from.Penalty
		if from.Backoff == "YIELD_PROCESSOR" {
			wait = from.Yield
		}
		retry := fmt.Sprintf("{attempts: %d", min(retries, 1e6)+1)
		first, err1 := units.Duration(wait)
		if longest, err2 := units.Duration(from.MaxBackoff); err1 == nil && err2 == nil {
			retry += ", backoff: " + spellDuration(min(first, longest)) + ", max_backoff: " + spellDuration(longest)
		}
		n.timing = append(n.timing, setting{key: "retry", value: retry + "}"})
	}
	if from.Node == "PRIMARY" || from.Strategy == "PRIMARY_NODE_ONLY" {
		c.report.note(n.name, "These ran on a cluster's primary node. Levada is one process: run one copy of the flow.")
	}
}

func (c *converter) schedule(n *component) string {
	period := c.withoutPasswords(n, c.withParameters(n, n.from.Period))
	resolved, known := c.parameters.resolve(period)
	if n.from.Strategy == "CRON_DRIVEN" {
		if !known {
			c.report.note(n.name, "The cron line of these is a parameter. Write it with no year, and with weekdays by name.")
			return period
		}
		version := cmp.Or(n.from.Version, c.source.Version)
		line, err := convertCron(resolved, version == "" || strings.HasPrefix(version, "1.") || strings.HasPrefix(version, "0."))
		if err != nil {
			n.marks.add("the cron line %q %v", title(resolved), err)
			return ""
		}
		c.report.note(n.name, "Cron lines are in the machine's time zone. Start one with CRON_TZ= for another.")
		return plainText(line)
	}
	interval, err := units.Duration(resolved)
	if polling := c.pollingInterval(n); known && err == nil && polling > interval {
		return spellDuration(polling)
	}
	switch eager := period == "" || n.from.Strategy == "EVENT_DRIVEN" || known && err == nil && interval == 0; {
	case eager && n.isSource() && !n.madeUp && (n.spec == nil || n.spec.processor.Input != flow.InputRequired):
		c.report.note(n.name, "These sources fired without a pause in NiFi. Here they wait a second between firings. "+
			"For a single copy, write schedule: once.")
		return "1s"
	case eager:
		return ""
	case known && err != nil && n.isSource() && centuries.MatchString(resolved):
		return "on-start"
	}
	return tidyDuration(period)
}

// pollingInterval is GetFile's second timer. Here the schedule alone says how often it looks.
func (c *converter) pollingInterval(n *component) (interval time.Duration) {
	for _, property := range n.from.Properties {
		if n.kind == "GetFile" && property.Key == "Polling Interval" {
			text, _ := c.parameters.resolve(c.withParameters(n, property.Value))
			interval, _ = units.Duration(text)
		}
	}
	return interval
}

// centuries is a period too long for a duration, which is how NiFi's users say "at the start".
var centuries = regexp.MustCompile(`^\d{6,}\s*[a-zA-Z]+$`)

var (
	weekdays = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}
	// calendarRule finds "last", "nearest weekday" and "nth", once names are out of the way.
	calendarRule = regexp.MustCompile(`[LW#]`)
	weekdayRange = regexp.MustCompile(`^(\*|\d)(?:-(\d))?(?:/([1-7]))?$`)
)

// convertCron reads Quartz's syntax for NiFi 1, where Sunday is 1, and Spring's for NiFi 2, where it is 0 or 7.
func convertCron(line string, quartz bool) (string, error) {
	if strings.HasPrefix(line, "@") {
		return strings.ToLower(line), nil
	}
	fields := strings.Fields(strings.ToUpper(strings.ReplaceAll(line, "?", "*")))
	switch {
	case len(fields) == 7 && fields[6] != "*":
		return "", errors.New("names a year, which is not supported")
	case len(fields) != 6 && len(fields) != 7:
		return "", errors.New("does not have six fields")
	case calendarRule.MatchString(fields[3] + strings.ReplaceAll(fields[5], "WED", "")):
		return "", errors.New("uses L, W or #, which are not supported")
	case fields[3] != "*" && fields[5] != "*":
		return "", errors.New("needs both a day and a weekday, and here either would do")
	case fields[5] == "*":
		return strings.Join(fields[:6], " "), nil
	}
	days, ok := readWeekdays(fields[5], quartz)
	if !ok {
		return "", errors.New("has weekdays that cannot be converted; write them by name")
	}
	return strings.Join(fields[:5], " ") + " " + spellWeekdays(days), nil
}

func readWeekdays(field string, quartz bool) (days [7]bool, ok bool) {
	sunday := 0
	if quartz {
		sunday = 1
	}
	for i, name := range weekdays {
		field = strings.ReplaceAll(field, name, strconv.Itoa(i+sunday))
	}
	for part := range strings.SplitSeq(field, ",") {
		match := weekdayRange.FindStringSubmatch(part)
		// Where a step starts when Sunday is both 0 and 7 is not worth a guess.
		if match == nil || !quartz && match[3] != "" {
			return days, false
		}
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[2])
		step, _ := strconv.Atoi(match[3])
		if match[1] == "*" {
			first = sunday
		}
		if match[2] == "" {
			if last = first; match[1] == "*" || step > 0 {
				last = sunday + 6
			}
		}
		if min(first, last) < sunday || max(first, last) > 7 {
			return days, false
		}
		if last < first {
			last += 7
		}
		for day := first; day <= last; day += max(step, 1) {
			days[(day-sunday)%7] = true
		}
	}
	return days, true
}

func spellWeekdays(days [7]bool) string {
	var parts []string
	for first := 0; first < 7; first++ {
		if !days[first] {
			continue
		}
		part, length := weekdays[first], slices.Index(append(days[first:], false), false)
		if first += length - 1; length > 1 {
			part += "-" + weekdays[first]
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// tidyDuration leaves what is no duration for the validator.
func tidyDuration(text string) string {
	if duration, err := units.Duration(text); err == nil {
		return spellDuration(duration)
	}
	return text
}

func spellDuration(duration time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case duration == 0:
	case duration%day == 0 && duration > day:
		return fmt.Sprintf("%d days", duration/day)
	case duration%time.Hour == 0:
		return fmt.Sprintf("%dh", duration/time.Hour)
	case duration%time.Minute == 0:
		return fmt.Sprintf("%dm", duration/time.Minute)
	}
	return strings.Replace(duration.String(), "µ", "u", 1)
}

func spellSize(size int64) string {
	unit := ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size != 0 && size%1024 == 0 {
			size, unit = size/1024, larger
		}
	}
	return strconv.FormatInt(size, 10) + unit
}

package report

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	span = regexp.MustCompile(`\b(\d+(?:\.\d+)?|an?|one|two|three|four|five|six|ten|twelve|half an?|next)[ -]?(s|sec|second|m|min|minute|h|hr|hour|d|day|morning|week)s?\b`)

	amounts = map[string]float64{
		"a": 1, "an": 1, "one": 1, "next": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10, "twelve": 12,
		"half a": 0.5, "half an": 0.5,
	}
	units = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour}
)

// Delay returns how long after the merge to verify. Where the timing names no span it is an hour, which leaves time
// for a deploy; it is never more than 30 days.
func (v Verification) Delay() time.Duration {
	for _, match := range span.FindAllStringSubmatch(strings.ToLower(v.Timing), -1) {
		amount, err := strconv.ParseFloat(match[1], 64)
		if err != nil && len(match[2]) == 1 { // "as", "and", "am"
			continue
		} else if err != nil {
			amount = amounts[match[1]]
		}
		unit := units[match[2][:1]]
		if match[2] == "morning" {
			unit = 12 * time.Hour
		}
		return time.Duration(min(amount*float64(unit), float64(30*units["d"])))
	}
	return time.Hour
}

package main

import (
	"fmt"
	"regexp"
	"strings"
)

// These match a text in lower case, with one space for all that is between its words.
var (
	betweenWords = regexp.MustCompile(`[^a-z0-9]+`)
	accepted     = regexp.MustCompile(strings.Join([]string{
		"apache license version 2 0",
		"mozilla public license version 2 0",
		"permission is hereby granted free of charge",                  // MIT
		"redistribution and use in source and binary forms",            // BSD
		"distribute this software for any purpose with or without fee", // ISC
	}, "|"))
	refused = regexp.MustCompile(`general public licen[cs]e|\b[al]?gpl(v?\d)?\b|(eclipse|european union|server side) public licen[cs]e|` +
		`common development and distribution license|business source license|commons clause|share ?alike`)
	// The MPL names the GNU licences in one of its definitions.
	secondaryLicence = regexp.MustCompile(`secondary license means either the gnu .{0,200} any later versions of those licenses`)
)

func (p part) check() error {
	licensed := false
	for _, file := range p.files {
		words := secondaryLicence.ReplaceAllString(betweenWords.ReplaceAllString(strings.ToLower(file.text), " "), "")
		if found := refused.FindString(words); found != "" {
			return fmt.Errorf("%s: %s says %q, and nothing stricter than the MPL may be linked; use another library", p.name, file.name, found)
		}
		licensed = licensed || accepted.MatchString(words)
	}
	if !licensed {
		return fmt.Errorf("%s: no known licence was found; use another library or, if its licence is permissive, add that to packaging/notices/policy.go", p.name)
	}
	return nil
}

package export

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	contents = `{"identifier": "g", "name": "Crème", "componentType": "PROCESS_GROUP",
		"processors": [{"identifier": "p", "name": "Read", "properties": {"a": "x\ny", "empty": "", "unset": null}}]}`
	template = `<?xml version="1.0" encoding="UTF-8"?>
<template><name>Crème</name><snippet><processors><id>p</id><name>Read</name><config><properties>
<entry><key>a</key><value>x
y</value></entry><entry><key>empty</key><value/></entry><entry><key>unset</key></entry>
</properties></config></processors></snippet></template>`
)

func zipped(text string) string {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

func TestEveryWrapperAndEncoding(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.Replace(text, "UTF-8", "UTF-16", 1))
			return encoded
		}
	}
	savings := map[string]func(string) string{
		"plain":     func(text string) string { return text },
		"BOM, CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16LE":  utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian), "gzip": zipped,
	}
	latin, _ := charmap.ISO8859_1.NewEncoder().String(strings.Replace(template, "UTF-8", "ISO-8859-1", 1))
	check := func(name, text, format string) {
		flow, err := Read(strings.NewReader(text))
		if err != nil {
			t.Errorf("%s, %s: %v", format, name, err)
			return
		}
		values := map[string]string{}
		for _, property := range flow.Root.Nodes[0].Properties {
			if property.Set {
				values[property.Key] = property.Value
			}
		}
		if _, empty := values["empty"]; flow.Format != format || flow.Root.Name != "Crème" || values["a"] != "x\ny" || !empty || len(values) != 2 {
			t.Errorf("%s, %s: read the %s %q with %q", format, name, flow.Format, flow.Root.Name, values)
		}
	}
	check("Latin-1", latin, "template")
	for text, format := range map[string]string{
		contents: "flow definition", template: "template",
		`{"flowContents": ` + contents + `}`:                                              "flow definition",
		`{"snapshotMetadata": {}, "flowContents": ` + contents + `}`:                      "registry snapshot",
		`{"header": {}, "content": {"flowSnapshot": {"flowContents": ` + contents + `}}}`: "registry snapshot",
		`{"versionedFlowSnapshot": {"flowContents": ` + contents + `}}`:                   "registry snapshot",
		`{"rootGroup": ` + contents + `}`:                                                 "flow.json",
	} {
		for name, save := range savings {
			check(name, save(text), format)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{" \n", "it is empty"},
		{"id,name\n1,Ann\n", "neither a flow definition"},
		{"PK\x03\x04", "zip archive"},
		{"{\x00}\x00", "no byte order mark"},
		{"<!DOCTYPE html><html>", "web page"},
		{"name: x\nprocessors:\n  a: {}\n", "Levada flow already"},
		{`{"processors": {"a": {"type": "Funnel"}}}`, "Levada flow already"},
		{"MiNiFi Config Version: 3\n", "MiNiFi"},
		{"<flowController/>", "flow.xml"},
		{"<project/>", "no NiFi template"},
		{`{"processGroupFlow": {}}`, "REST API"},
		{`{"name": "package"}`, "no flowContents"},
		{`{"flowContents": {"name": "Cr` + "\xe8" + `me"}}`, "not in UTF-8"},
		{`{"flowContents": {"name": "x"`, "cut short"},
		{template[:200], "cut short"},
		{"{\n\"flowContents\": hunter2}", "malformed on line 2"},
		{`{"flowContents": {}, "flowContents": {}}`, "repeats a key"},
		{`{"flowContents": {}} {}`, "more text follows"},
		{`<!DOCTYPE t [<!ENTITY e "hunter2">]><template><name>&e;</name><snippet/></template>`, "malformed on line 1"},
		{zipped(template)[:60], "gzip data is damaged"},
		{zipped(strings.Repeat(" ", maxSize+1)), "more than 64 MiB"},
		{`{"a":` + strings.Repeat("[", maxNesting), "nests more than"},
		{strings.Repeat("<a>", maxNesting+1), "nests more than"},
		{`{"a":[` + strings.Repeat("0,", maxElements) + "0]}", "more than 1000000 values"},
	} {
		if _, err := Read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.50q: got %v, want %s", c.text, err, c.want)
		}
	}
}

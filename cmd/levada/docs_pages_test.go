package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const checkout = "../.."

// docPage is the README or a page under docs.
type docPage struct {
	// name is its path in the checkout.
	name string
	// prose is its text, with an empty line for each line of a block.
	prose  string
	blocks []docBlock
}

// docBlock is a fenced block of code.
type docBlock struct {
	place, language, text string
	// mark and detail are from a line "<!-- test: MARK DETAIL -->" just above it. docs/contributing.md lists the marks.
	mark, detail string
}

var (
	docMark    = regexp.MustCompile(`^<!-- test: (given|not-run|settings|output)\b ?(.*) -->$`)
	docSpan    = regexp.MustCompile("`([^`]+)`")
	docLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	docHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func docPages(t *testing.T) (pages []docPage) {
	t.Helper()
	pages = append(pages, readDocPage(t, "README.md"))
	err := fs.WalkDir(os.DirFS(checkout), "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, readDocPage(t, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func readDocPage(t *testing.T, name string) docPage {
	t.Helper()
	content, err := os.ReadFile(path.Join(checkout, name))
	if err != nil {
		t.Fatal(err)
	}
	page := docPage{name: name}
	lines := strings.Split(string(content), "\n")
	for i := 0; i < len(lines); i++ {
		block := docBlock{}
		if mark := docMark.FindStringSubmatch(lines[i]); mark != nil && i+1 < len(lines) && isFence(lines[i+1]) {
			block.mark, block.detail = mark[1], mark[2]
			i++
		} else if strings.HasPrefix(lines[i], "<!-- test") {
			t.Fatalf("%s:%d: this is no mark, or no block follows it", name, i+1)
		}
		if !isFence(lines[i]) {
			continue
		}
		length := slices.IndexFunc(lines[i+1:], isFence)
		if length < 0 {
			t.Fatalf("%s:%d: the block has no end", name, i+1)
		}
		block.place, block.language = fmt.Sprintf("%s:%d", name, i+1), strings.Trim(lines[i], "` ")
		block.text = strings.Join(lines[i+1:i+1+length], "\n") + "\n"
		page.blocks = append(page.blocks, block)
		clear(lines[i : i+length+2])
	}
	page.prose = strings.Join(lines, "\n")
	return page
}

func isFence(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }

// anchors are the names that GitHub gives to its headings.
func (p docPage) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, heading := range docHeading.FindAllStringSubmatch(p.prose, -1) {
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		anchor := slug
		if seen[slug] > 0 {
			anchor = fmt.Sprintf("%s-%d", slug, seen[slug])
		}
		seen[slug]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestDocsLinksResolveAndReachEveryPage(t *testing.T) {
	anchors, leadsTo := map[string][]string{}, map[string][]string{}
	pages := docPages(t)
	for _, page := range pages {
		anchors[page.name] = page.anchors()
	}
	for _, page := range pages {
		for _, link := range docLink.FindAllStringSubmatch(docSpan.ReplaceAllString(page.prose, "code"), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page.name
			if file != "" {
				target = path.Join(path.Dir(page.name), file)
			}
			if _, err := os.Stat(path.Join(checkout, target)); err != nil {
				t.Errorf("%s: the link %s leads to no file", page.name, link[1])
			} else if anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s: the link %s leads to no heading", page.name, link[1])
			}
			leadsTo[page.name] = append(leadsTo[page.name], target)
		}
	}
	reached := []string{"README.md"}
	for i := 0; i < len(reached); i++ {
		reached = append(reached, leadsTo[reached[i]]...)
		delete(leadsTo, reached[i])
	}
	for _, page := range pages {
		if !slices.Contains(reached, page.name) {
			t.Errorf("no links lead from the README to %s", page.name)
		}
	}
}

func TestDocsThatTheSourceNamesExist(t *testing.T) {
	named, root := regexp.MustCompile(`\bdocs/[\w/-]+\.md`), os.DirFS(checkout)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "bin", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !slices.Contains([]string{".go", ".yaml", ".ts", ".tsx", ".service", ".sh"}, path.Ext(name)) {
			return err
		}
		content, err := fs.ReadFile(root, name)
		for _, page := range named.FindAllString(string(content), -1) {
			if _, err := fs.Stat(root, page); err != nil {
				t.Errorf("%s names %s, which does not exist", name, page)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

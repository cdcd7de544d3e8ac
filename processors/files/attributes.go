package files

import (
	"os/user"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

// timeLayout is NiFi's yyyy-MM-dd'T'HH:mm:ssZ.
const timeLayout = "2006-01-02T15:04:05-0700"

var fileAttributes = []flow.Attribute{
	{Name: "filename", Description: "The file's name."},
	{Name: "path", Description: "Its directory within the input directory, such as 2024/05/, or ./ at the top."},
	{Name: "absolute.path", Description: "Its directory in full, with a separator at the end."},
	{Name: "file.size", Description: "Its size in bytes."},
	{Name: "file.lastModifiedTime", Description: "When it was modified, such as 2024-05-17T09:30:00+0200."},
	{Name: "file.creationTime", Description: "When it was made; on Linux, when it was modified."},
	{Name: "file.lastAccessTime", Description: "When it was last read."},
	{Name: "file.owner", Description: "Its owner's name or number. Not on Windows."},
	{Name: "file.group", Description: "Its group's name or number. Not on Windows."},
	{Name: "file.permissions", Description: "Such as rw-r--r--. Not on Windows."},
}

func setPlace(file *flow.FlowFile, entry localfile.Entry) {
	const separator = string(filepath.Separator)
	file.Set("filename", entry.Info.Name())
	file.Set("path", path.Dir(entry.Path)+"/")
	file.Set("absolute.path", strings.TrimSuffix(entry.Dir.Path, separator)+separator)
	file.Set("file.size", strconv.FormatInt(entry.Info.Size(), 10))
	file.Set("file.lastModifiedTime", entry.Info.ModTime().Format(timeLayout))
}

// accounts remembers the names of owners and groups, each of which costs a file's reading.
type accounts map[[2]int][2]string

func (a accounts) setDetails(file *flow.FlowFile, entry localfile.Entry) {
	details := localfile.DetailsOf(entry.Info)
	file.Set("file.creationTime", details.Created.Format(timeLayout))
	file.Set("file.lastAccessTime", details.Accessed.Format(timeLayout))
	if details.Owner < 0 {
		return
	}
	ids := [2]int{details.Owner, details.Group}
	names, known := a[ids]
	if !known {
		names = [2]string{strconv.Itoa(details.Owner), strconv.Itoa(details.Group)}
		if owner, err := user.LookupId(names[0]); err == nil {
			names[0] = owner.Username
		}
		if group, err := user.LookupGroupId(names[1]); err == nil {
			names[1] = group.Name
		}
		a[ids] = names
	}
	file.Set("file.owner", names[0])
	file.Set("file.group", names[1])
	file.Set("file.permissions", entry.Info.Mode().Perm().String()[1:])
}

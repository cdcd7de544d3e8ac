package files

import (
	"context"
	"sync"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

func init() { specs = append(specs, putFileSpec) }

const (
	putError   = "putfile.error"
	onConflict = "conflict_resolution_strategy"
)

var putFileSpec = flow.ProcessorSpec{
	Type:    "PutFile",
	Summary: "Writes each flowfile to a file that has its filename, atomically and durably.",
	Description: "A file appears whole, and once, whenever the flow is killed. Flowfiles that come of one input share its `filename`, so give each its own first. " +
		"No attribute can lead outside the directory that is named before the first expression. See [Files](reference/files.md#files).",
	Example: "directory: outbox/${db.table.name}",
	NiFi: flow.NiFi{
		Types: []string{"PutFile"},
		Differences: []string{
			"A filename or an attribute that would lead outside the directory goes to failure.",
			"A directory that begins with an expression needs base_directory.",
			"A flowfile goes to failure if its owner, group, permissions or time cannot be set; NiFi only warns.",
			"After a full disk or a fault of the device the flowfile waits and is tried again; it does not go to failure.",
		},
	},
	Properties: []flow.Property{
		{Name: "directory", Aliases: []string{"Directory"}, Required: true, Expression: true, Description: "The directory to write in."},
		baseDirectoryProperty,
		{
			Name: onConflict, Aliases: []string{"Conflict Resolution Strategy"}, Type: flow.Choice,
			Choices: []string{"fail", "replace", "ignore"}, Default: "fail",
			Description: "What to do if the name is in use. replace loses the old file, and ignore sends the flowfile to success unwritten.",
		},
		{
			Name: "create_missing_directories", Aliases: []string{"Create Missing Directories"}, Type: flow.Boolean, Default: "true",
			Description: "Makes the directory if it is missing. Otherwise the flowfile goes to failure.",
		},
		{
			Name: "maximum_file_count", Aliases: []string{"Maximum File Count"}, Type: flow.Integer,
			Description: "Sends a flowfile to failure if its directory has this many entries already.",
		},
		{
			Name: "last_modified_time", Aliases: []string{"Last Modified Time"}, Expression: true,
			Description: "The file's time, such as 2024-05-17T09:30:00+0200.",
		},
		{Name: "permissions", Aliases: []string{"Permissions"}, Expression: true, Description: "Such as rw-r----- or 640. The default is what the umask leaves."},
		{Name: "owner", Aliases: []string{"Owner"}, Expression: true, Description: "A user's name or number. Only root may give files away."},
		{Name: "group", Aliases: []string{"Group"}, Expression: true, Description: "A group's name or number."},
	},
	Relationships: []flow.Relationship{
		{Name: success, Description: "A flowfile whose file is on disk."},
		{Name: failure, Role: flow.Failure, Description: "A flowfile whose name is in use or refused, or whose directory cannot be written."},
	},
	Attributes: []flow.Attribute{{Name: putError, Description: "Why the file was not written."}},
	Check:      checkPutFile,
	New: func(config flow.Config) (flow.Processor, error) {
		fence, err := fenceOf(config, "directory", config.Text("base_directory"))
		return &putFile{config: config, fence: fence}, err
	},
}

func checkPutFile(config flow.Config) (findings []flow.Finding) {
	report := func(property, message string) {
		findings = append(findings, flow.Finding{Property: property, Message: message})
	}
	if localfile.IsLoose(config.Source("directory")) && !config.IsSet("base_directory") {
		report("directory", "attributes could name any directory here; begin it with one, as in out/${name}, or set base_directory")
	}
	if config.IsSet("maximum_file_count") && config.Int("maximum_file_count") == 0 {
		report("maximum_file_count", "no file could be written; give at least 1, or leave it out")
	}
	if _, err := parsePermissions(config.Text("permissions")); err != nil && isConstant(config, "permissions") {
		report("permissions", err.Error())
	}
	if _, err := parseFileTime(config.Text("last_modified_time")); err != nil && isConstant(config, "last_modified_time") {
		report("last_modified_time", err.Error())
	}
	return findings
}

type putFile struct {
	config flow.Config
	fence  *localfile.Fence
	// counting keeps tasks from filling a directory past maximum_file_count together.
	counting sync.Mutex
}

// Trigger takes each of its inputs one step further.
func (p *putFile) Trigger(ctx context.Context, session *flow.Session) error {
	if p.config.IsSet("maximum_file_count") {
		p.counting.Lock()
		defer p.counting.Unlock()
	}
	work := &putting{putFile: p, session: session, touched: map[string]bool{}, counts: map[string]int64{}}
	for files := 0; files < filesPerCommit && work.written < bytesPerCommit; files++ {
		file := session.Get()
		if file == nil {
			break
		}
		done, err := work.step(file)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case isRetried(err) && files == 0:
			return err
		case isRetried(err):
			// The others go on: on a full disk, their reader may be what frees space.
			session.Keep(file)
			return work.sync()
		case err != nil:
			file.SetCursor("")
			file.Set(putError, reasonOf(err))
			session.Transfer(file, failure)
		case done:
			file.SetCursor("")
			file.Unset(putError)
			session.Transfer(file, success)
		default:
			session.Keep(file)
		}
	}
	return work.sync()
}

package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

func init() { specs = append(specs, fetchFileSpec) }

const (
	notFound         = "not.found"
	permissionDenied = "permission.denied"
	fetchError       = "fetchfile.error"
	moveDestination  = "move_destination_directory"
)

var (
	logLevelChoices = []string{"trace", "debug", "info", "warn", "error", "fatal", "none"}
	logLevels       = map[string]slog.Level{
		"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError, "fatal": slog.LevelError,
	}
)

var fetchFileSpec = flow.ProcessorSpec{
	Type:    "FetchFile",
	Summary: "Replaces a flowfile's content with that of a file, which it can then move or delete.",
	Description: "The file is moved or deleted only once its content is safe in the repository, whenever the flow is killed. " +
		"No attribute can lead outside the directory that a path names before its first expression, or outside `base_directory`. See [Files](reference/files.md#files).",
	Example: "base_directory: inbox\ncompletion_strategy: delete_file",
	NiFi: flow.NiFi{
		Types: []string{"FetchFile"},
		Differences: []string{
			`A path that attributes lead outside its directory, or give a "..", goes to failure.`,
			"A symbolic link that is to be moved or deleted goes to failure, as does a file that changes while it is read.",
			"It runs one task at a time.",
		},
	},
	Serial: true, Ingests: true,
	Properties: []flow.Property{
		{
			Name: "file_to_fetch", Aliases: []string{"File to Fetch"}, Default: "${absolute.path}/${filename}", Required: true, Expression: true,
			Description: "The file's path. The default suits ListFile.",
		},
		baseDirectoryProperty,
		{
			Name: "completion_strategy", Aliases: []string{"Completion Strategy"}, Type: flow.Choice,
			Choices: []string{"none", "move_file", "delete_file"}, Default: "none", Description: "What becomes of the file after the commit.",
		},
		{
			Name: moveDestination, Aliases: []string{"Move Destination Directory"}, Expression: true,
			Description: "Where move_file puts it. The directory is made if it is missing.",
		},
		{
			Name: "move_conflict_strategy", Aliases: []string{"Move Conflict Strategy"}, Type: flow.Choice,
			Choices: []string{localfile.KeepBoth, localfile.Replace, localfile.KeepExisting, "fail"}, Default: localfile.KeepBoth,
			Description: "What to do if the destination has a file of that name. rename adds a suffix to the new file's name, and keep_existing deletes the new file.",
		},
		{
			Name: "file_not_found_log_level", Aliases: []string{"Log level when file not found"}, Type: flow.Choice,
			Choices: logLevelChoices, Default: "error", Description: "The level at which a missing file is logged.",
		},
		{
			Name: "permission_denied_log_level", Aliases: []string{"Log level when permission denied"}, Type: flow.Choice,
			Choices: logLevelChoices, Default: "error", Description: "The level at which a file that may not be read is logged.",
		},
	},
	Relationships: []flow.Relationship{
		{Name: success, Description: "The flowfile, with the file's content."},
		{Name: notFound, Role: flow.Failure, Description: "There is no such file, or it was fetched and is still to be moved or deleted."},
		{Name: permissionDenied, Role: flow.Failure, Description: "The file may not be read."},
		{Name: failure, Role: flow.Failure, Description: "The path is refused, the file is not a regular one or is being written, or it could not be moved."},
	},
	Attributes: []flow.Attribute{{Name: fetchError, Description: "Why the file was not fetched."}},
	Check: func(config flow.Config) []flow.Finding {
		switch moves := config.Text("completion_strategy") == "move_file"; {
		case moves && !config.IsSet(moveDestination):
			return []flow.Finding{{Property: "completion_strategy", Message: "move_file needs " + moveDestination}}
		case moves && localfile.IsLoose(config.Source(moveDestination)) && !config.IsSet("base_directory"):
			return []flow.Finding{{Property: moveDestination, Warning: true, Message: "attributes can name any directory here; set base_directory to confine them"}}
		case !moves && config.IsSet(moveDestination):
			return []flow.Finding{{Property: moveDestination, Warning: true, Message: "it has no effect unless completion_strategy is move_file"}}
		}
		return nil
	},
	New: func(config flow.Config) (flow.Processor, error) {
		source, errSource := fenceOf(config, "file_to_fetch", config.Text("base_directory"))
		destination, errDestination := fenceOf(config, moveDestination, config.Text("base_directory"))
		return &fetchFile{
			config: config, source: source, destination: destination,
			completion: config.Text("completion_strategy"), removals: removals{log: config.Log()},
		}, cmp.Or(errSource, errDestination)
	},
}

type fetchFile struct {
	config              flow.Config
	source, destination *localfile.Fence
	completion          string
	removals            removals
}

// Start finishes the removals that a kill cut off.
func (p *fetchFile) Start(_ context.Context, session *flow.Session) error {
	return p.removals.begin(session, false)
}

// Settle drops the records of the last removals.
func (p *fetchFile) Settle(_ context.Context, session *flow.Session, _ int64) error {
	return p.removals.begin(session, true)
}

func (p *fetchFile) Trigger(ctx context.Context, session *flow.Session) error {
	if err := p.removals.begin(session, false); err != nil {
		return err
	}
	if err := p.removals.hasRoom(); err != nil {
		return err
	}
	for files, bytes := 0, int64(0); files < filesPerCommit && bytes < bytesPerCommit; files++ {
		file := session.Get()
		if file == nil {
			break
		}
		err := p.fetch(session, file)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case localfile.Transient(err):
			return err
		case err != nil:
			p.refuse(ctx, session, file, err)
		default:
			bytes += file.Size()
			file.Unset("record.count")
			file.Unset(fetchError)
			session.Transfer(file, success)
		}
	}
	return nil
}

// destinationError keeps a fault of the destination from passing for one of the file.
type destinationError struct{ error }

func (e destinationError) Unwrap() error { return e.error }

func (p *fetchFile) refuse(ctx context.Context, session *flow.Session, file *flow.FlowFile, cause error) {
	relationship, level := failure, "none"
	switch _, ofDestination := errors.AsType[destinationError](cause); {
	case ofDestination:
	case errors.Is(cause, fs.ErrNotExist):
		relationship, level = notFound, p.config.Text("file_not_found_log_level")
	case errors.Is(cause, fs.ErrPermission):
		relationship, level = permissionDenied, p.config.Text("permission_denied_log_level")
	}
	if level, ok := logLevels[level]; ok {
		p.config.Log().Log(ctx, level, "a file was not fetched", "error", reasonOf(cause))
	}
	file.Set(fetchError, reasonOf(cause))
	session.Transfer(file, relationship)
}

func (p *fetchFile) fetch(session *flow.Session, file *flow.FlowFile) error {
	config, err := p.config.For(file)
	if err != nil {
		return err
	}
	path := config.Text("file_to_fetch")
	dir, info, err := p.locate(path)
	if err == nil {
		defer dir.Close()
		err = p.take(session, config, file, dir, info)
	}
	if err != nil {
		return fmt.Errorf("fetch %.300q: %w", path, err)
	}
	return nil
}

func (p *fetchFile) locate(path string) (*localfile.Dir, fs.FileInfo, error) {
	dir, name, err := p.source.File(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := dir.Lstat(name)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		defer dir.Close()
		if p.completion != "none" {
			return nil, nil, errors.New("it is a symbolic link, which is not moved or deleted; name the file itself")
		}
		if dir, name, err = dir.Follow(name); err != nil {
			return nil, nil, err
		}
		info, err = dir.Lstat(name)
	}
	if err != nil {
		dir.Close()
		return nil, nil, err
	}
	return dir, info, nil
}

func (p *fetchFile) take(session *flow.Session, config flow.Config, file *flow.FlowFile, dir *localfile.Dir, info fs.FileInfo) error {
	if already, err := p.removals.has(dir, info); err != nil {
		return err
	} else if already {
		return fmt.Errorf("it has been fetched, and is about to be removed, so the %w", fs.ErrNotExist)
	}
	taken := localfile.Taken{Directory: dir.Path, Name: info.Name()}
	if p.completion == "move_file" {
		if err := p.aim(config, &taken); err != nil {
			return destinationError{fmt.Errorf("%s: %w", moveDestination, err)}
		}
	}
	// The input must stay as it is until the whole file has been read.
	scratch := session.Create(nil)
	defer session.Remove(scratch)
	var err error
	if taken.Version, err = readInto(session, scratch, dir, info); err != nil {
		return err
	}
	if p.completion != "none" {
		p.removals.add(session, taken)
	}
	content := session.Write(file)
	return cmp.Or(content.Share(scratch, 0, scratch.Size()), content.Close())
}

// aim prepares a move, so that what would stop it shows before the commit.
func (p *fetchFile) aim(config flow.Config, taken *localfile.Taken) error {
	if config.Text(moveDestination) == "" {
		return errors.New("it gives no text; is an attribute missing?")
	}
	to, err := p.destination.Dir(config.Text(moveDestination), true)
	if err != nil {
		return err
	}
	defer to.Close()
	if to.Path == taken.Directory {
		return errors.New("the file is there already")
	}
	taken.Destination, taken.OnConflict = to.Path, config.Text("move_conflict_strategy")
	if taken.OnConflict != "fail" {
		return nil
	}
	// After the commit it is too late to fail, and neither file may be lost.
	taken.OnConflict = localfile.KeepBoth
	inUse, err := to.Has(taken.Name)
	for _, other := range p.removals.fresh {
		inUse = inUse || other.Destination == to.Path && other.Name == taken.Name
	}
	if inUse {
		return fmt.Errorf("%q exists; move it away, or change move_conflict_strategy", to.Join(taken.Name))
	}
	return err
}

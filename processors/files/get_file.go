package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

func init() { specs = append(specs, getFileSpec) }

var getFileSpec = flow.ProcessorSpec{
	Type:    "GetFile",
	Summary: "Takes the files of a directory into the flow, and removes each once it is safe in the repository.",
	Description: "A firing takes all that is there, in the order of names, as the queue has room. " +
		"Each file arrives once, whenever the flow is killed. See [Files](reference/files.md#files).",
	Example: "input_directory: inbox\nfile_filter: '.*\\.avro'",
	NiFi: flow.NiFi{
		Types: []string{"GetFile"},
		Differences: append([]string{
			"A firing takes every file, not one batch, and the schedule alone says how often that is.",
			"A file that cannot be read is an error; NiFi passes over it.",
			"The attribute path is ./ for a file at the top; NiFi gives /.",
		}, selectionDifferences...),
	},
	Input: flow.InputForbidden, Serial: true, Ingests: true,
	Properties: slices.Concat(selectionProperties, []flow.Property{
		{
			Name: "keep_source_file", Aliases: []string{"Keep Source File"}, Type: flow.Boolean, Default: "false",
			Description: "Leaves the files where they are, so every firing takes them all again. To take each once, use ListFile and FetchFile.",
		},
		{Name: "batch_size", Aliases: []string{"Batch Size"}, Type: flow.Integer, Needless: true, Description: "A firing takes every file."},
		{
			Name: "polling_interval", Aliases: []string{"Polling Interval"}, Type: flow.Duration, Needless: true,
			Description: "The processor's schedule says how often it looks.",
		},
	}),
	Relationships: []flow.Relationship{{Name: success, Description: "A flowfile for each file."}},
	Incremental:   func(config flow.Config) bool { return !config.Bool("keep_source_file") },
	Attributes:    fileAttributes,
	Check:         checkSelection,
	New: func(config flow.Config) (flow.Processor, error) {
		selection, err := newSelection(config)
		return &getFile{selection: selection, keep: config.Bool("keep_source_file"), removals: removals{log: config.Log()}, accounts: accounts{}}, err
	},
}

// placeKey is the state of an unfinished firing that leaves its files: how far it has come.
const placeKey = ".place"

// placeIn returns the path that a firing over the directory goes on after, or "".
func placeIn(state map[string]string, directory string) string {
	var of, after string
	if _, err := fmt.Sscanf(state[placeKey], "%q %q", &of, &after); err != nil || of != directory {
		return ""
	}
	return after
}

func setPlaceIn(session *flow.Session, directory, after string) {
	session.SetState(placeKey, fmt.Sprintf("%+q %+q", directory, after))
}

type getFile struct {
	selection *selection
	keep      bool
	removals  removals
	accounts  accounts
	// firing is nil between firings.
	firing                     *getFiring
	lastIrregular, lastChanged tally
}

type getFiring struct {
	*scan
	directory string
	changed   tally
	// unreadable counts what it had to pass over, and cause is the first.
	unreadable int
	cause      error
}

// Start finishes the removals that a kill cut off.
func (p *getFile) Start(_ context.Context, session *flow.Session) error {
	return p.removals.begin(session, false)
}

func (p *getFile) Close() error {
	if p.firing != nil {
		p.firing.close()
		p.firing = nil
	}
	return nil
}

func (p *getFile) Trigger(ctx context.Context, session *flow.Session) error {
	if p.firing != nil && p.firing.ahead {
		p.Close()
	}
	if err := p.removals.begin(session, p.firing == nil); err != nil {
		return err
	}
	if err := cmp.Or(p.removals.hasRoom(), p.open(session)); err != nil {
		return err
	}
	p.firing.follow(session)
	var files, bytes int64
	for files < filesPerCommit && bytes < bytesPerCommit && !session.Full() {
		entry, err := p.firing.next()
		if isEnd(err) && files == 0 {
			return p.end(session)
		} else if isEnd(err) {
			break
		}
		taken := false
		if err == nil {
			taken, err = p.take(session, entry)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case taken:
			files, bytes = files+1, bytes+entry.Info.Size()
		case err == nil:
		case p.keep && files == 0:
			return err
		case p.keep:
			// The firing cannot pass this file and come back to it, so it stops here.
			session.OnCommit(func() { p.Close() })
			session.Again()
			return nil
		default:
			p.firing.unreadable, p.firing.cause = p.firing.unreadable+1, cmp.Or(p.firing.cause, err)
		}
	}
	session.Again()
	return nil
}

func (p *getFile) open(session *flow.Session) error {
	if p.firing != nil {
		return nil
	}
	directory, err := p.selection.directory()
	if err != nil {
		return err
	}
	after := ""
	if p.keep {
		after = placeIn(session.State(), directory)
	}
	scan, err := p.selection.scan(directory, after)
	if err == nil {
		p.firing = &getFiring{scan: scan, directory: directory}
	}
	return err
}

func (p *getFile) take(session *flow.Session, entry localfile.Entry) (bool, error) {
	if already, err := p.removals.has(entry.Dir, entry.Info); already || err != nil {
		return false, err
	}
	file := session.Create(nil)
	version, err := readInto(session, file, entry.Dir, entry.Info)
	if err != nil {
		session.Remove(file)
		if errors.Is(err, localfile.ErrChanged) {
			p.firing.changed.add(entry.Path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return false, fmt.Errorf("read %q: %w", entry.Dir.Join(entry.Info.Name()), err)
		}
		return false, nil
	}
	setPlace(file, entry)
	p.accounts.setDetails(file, entry)
	session.Transfer(file, success)
	if p.keep {
		setPlaceIn(session, p.firing.directory, entry.Path)
	} else {
		p.removals.add(session, localfile.Taken{Directory: entry.Dir.Path, Name: entry.Info.Name(), Version: version})
	}
	return true, nil
}

// readInto leaves the flowfile fit only for removal after an error.
func readInto(session *flow.Session, file *flow.FlowFile, dir *localfile.Dir, info fs.FileInfo) (localfile.Version, error) {
	content := session.Write(file)
	version, err := dir.Read(info, content)
	if err != nil {
		return version, err
	}
	return version, content.Close()
}

// end fails a firing that left files unread, so that no run succeeds without them.
func (p *getFile) end(session *flow.Session) error {
	firing, log := p.firing, p.selection.config.Log()
	p.Close()
	firing.irregular.warn(log, &p.lastIrregular, irregularWarning)
	firing.changed.warn(log, &p.lastChanged, "left files that are being written for a later firing")
	if firing.cause != nil {
		return fmt.Errorf("%w (%d in all); make it readable, or move it away", firing.cause, firing.unreadable)
	}
	if session.State()[placeKey] != "" {
		session.SetState(placeKey, "")
	}
	return nil
}

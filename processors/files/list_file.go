package files

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
	"github.com/levada-flow/levada/internal/wait"
)

func init() { specs = append(specs, listFileSpec) }

const untimed = "Disk operations are not timed."

var listFileSpec = flow.ProcessorSpec{
	Type:    "ListFile",
	Summary: "Makes an empty flowfile for each new or changed file of a directory, for FetchFile to read.",
	Description: "It remembers the newest 10,000 files that it has listed, and takes any file that is no newer than the rest for listed. " +
		"So beyond that number it cannot see a file that is moved in with an old time. See [Files](reference/files.md#files).",
	Example: "input_directory: inbox\nfile_filter: '.*\\.csv'\nminimum_file_age: 10s",
	NiFi: flow.NiFi{
		Types: []string{"ListFile"},
		Differences: append([]string{
			"Tracking timestamps and tracking entities are the same: both remember the newest 10,000 files, with no cache service or time window.",
			"Files are listed in the order of their names, not of their times.",
			"A file that cannot be read is listed, and a directory that cannot be read is an error.",
		}, selectionDifferences...),
	},
	Input: flow.InputForbidden, Serial: true,
	Properties: slices.Concat(selectionProperties, []flow.Property{
		{
			Name: "listing_strategy", Aliases: []string{"Listing Strategy"}, Type: flow.Choice,
			Choices: []string{"timestamps", "entities", "none"}, Default: "timestamps",
			Description: "With none, every firing lists every file. The other two are the same.",
		},
		{
			Name: "include_file_attributes", Aliases: []string{"Include File Attributes"}, Type: flow.Boolean, Default: "true",
			Description: "Also sets the owner, the group, the permissions and the times of creation and access.",
		},
		{
			Name: "target_system_timestamp_precision", Aliases: []string{"Target System Timestamp Precision"}, Type: flow.Choice,
			Choices: []string{"auto-detect", "millis", "seconds", "minutes"}, Default: "auto-detect",
			Description: "Give minutes if the file system's times are coarser than two seconds. The others are the same.",
		},
		{
			Name: "input_directory_location", Aliases: []string{"Input Directory Location"}, Type: flow.Choice,
			Choices: []string{"local", "remote"}, Needless: true, Description: "There is no cluster.",
		},
		{
			Name: "entity_tracking_initial_listing_target", Aliases: []string{"et-initial-listing-target"}, Type: flow.Choice,
			Choices: []string{"all"}, Needless: true, Description: "The first firing lists every file.",
		},
		{
			Name: "entity_tracking_time_window", Aliases: []string{"et-time-window"}, Expression: true, Needless: true,
			Description: "Files are remembered by number. To leave out old ones, use maximum_file_age.",
		},
		{Name: "entity_tracking_state_cache", Aliases: []string{"et-state-cache"}, Needless: true, Description: "The state is in the repository."},
		{Name: "entity_tracking_node_identifier", Aliases: []string{"et-node-identifier"}, Expression: true, Needless: true, Description: "There is no cluster."},
		{Name: "track_performance", Type: flow.Boolean, Needless: true, Description: untimed},
		{Name: "maximum_number_of_files_to_track", Aliases: []string{"max-performance-metrics"}, Expression: true, Needless: true, Description: untimed},
		{Name: "max_disk_operation_time", Aliases: []string{"max-operation-time"}, Expression: true, Needless: true, Description: untimed},
		{Name: "max_directory_listing_time", Aliases: []string{"max-listing-time"}, Expression: true, Needless: true, Description: untimed},
	}),
	Relationships: []flow.Relationship{{Name: success, Description: "An empty flowfile for each file."}},
	Incremental:   func(config flow.Config) bool { return config.Text("listing_strategy") != "none" },
	Attributes:    fileAttributes,
	Check:         checkSelection,
	New: func(config flow.Config) (flow.Processor, error) {
		selection, err := newSelection(config)
		p := &listFile{config: config, selection: selection, accounts: accounts{}, capacity: rememberedFiles, tick: 2 * time.Second}
		if config.Text("target_system_timestamp_precision") == "minutes" {
			p.tick = time.Minute
		}
		return p, err
	},
}

type listFile struct {
	config    flow.Config
	selection *selection
	accounts  accounts
	capacity  int
	// tick is how long after a moment a new file may still be given that moment as its time.
	tick time.Duration

	// scan is nil between firings, and memory is nil if nothing is tracked.
	scan      *scan
	directory string
	memory    *listed
	// postponed found no room in the memory, and unseen came too late for it.
	postponed, unseen                        tally
	lastIrregular, lastPostponed, lastUnseen tally
}

func (p *listFile) Close() error {
	p.scan.close()
	p.scan = nil
	return nil
}

func (p *listFile) Trigger(ctx context.Context, session *flow.Session) error {
	if p.scan == nil || p.scan.ahead {
		p.Close()
		if err := p.open(ctx, session); err != nil || p.scan == nil {
			return err
		}
	}
	p.scan.follow(session)
	for count := 0; count < filesPerCommit && !session.Full(); {
		entry, err := p.scan.next()
		if isEnd(err) {
			p.end(session)
			return nil
		} else if err != nil {
			return err
		} else if err := ctx.Err(); err != nil {
			return err
		}
		if p.list(session, entry) {
			count++
		}
	}
	if p.memory != nil {
		p.memory.save(session)
	}
	session.Again()
	return nil
}

// open leaves no scan if there is nothing new.
func (p *listFile) open(ctx context.Context, session *flow.Session) (err error) {
	if p.directory, err = p.selection.directory(); err != nil {
		return err
	}
	state := session.State()
	after := placeIn(state, p.directory)
	p.postponed, p.unseen = tally{}, tally{}
	if p.config.Text("listing_strategy") != "none" {
		if p.memory, err = loadListed(state, p.directory); err != nil {
			return err
		}
		if after == "" {
			if anyNew, err := p.plan(ctx); !anyNew || err != nil {
				return err
			}
		}
	}
	p.scan, err = p.selection.scan(p.directory, after)
	return err
}

// plan looks at every file, to choose the floor that this firing will leave.
func (p *listFile) plan(ctx context.Context) (anyNew bool, err error) {
	began := time.Now()
	scan, err := p.selection.scan(p.directory, "")
	if err != nil {
		return false, err
	}
	defer scan.close()
	newest := p.memory.newest(p.capacity)
	for {
		entry, err := scan.next()
		if isEnd(err) {
			break
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return false, err
		}
		if mark := markOf(entry); !p.memory.has(mark) {
			anyNew = true
			newest.add(mark.modified)
		} else if p.memory.mayHaveMissed(mark, localfile.DetailsOf(entry.Info).Changed) {
			p.unseen.add(entry.Path)
		}
	}
	scan.irregular.warn(p.config.Log(), &p.lastIrregular, irregularWarning)
	p.unseen.warn(p.config.Log(), &p.lastUnseen,
		"files that are too old to be remembered were moved or changed, and are not listed; touch any that are new")
	// The floor must not pass a file that is still too young to be listed, or not yet made.
	floor := min(newest.floor(), began.Add(-p.config.Duration("minimum_file_age")).UnixNano())
	if p.memory.plan(floor, began) && anyNew {
		_ = wait.For(ctx, time.Until(time.Unix(0, floor).Add(p.tick)))
	}
	return anyNew, ctx.Err()
}

func (p *listFile) list(session *flow.Session, entry localfile.Entry) bool {
	if mark := markOf(entry); p.memory != nil {
		if p.memory.has(mark) {
			return false
		}
		if !p.memory.add(mark, p.capacity) {
			p.postponed.add(entry.Path)
			return false
		}
	}
	file := session.Create(nil)
	setPlace(file, entry)
	if p.config.Bool("include_file_attributes") {
		p.accounts.setDetails(file, entry)
	}
	session.Transfer(file, success)
	setPlaceIn(session, p.directory, entry.Path)
	return true
}

func (p *listFile) end(session *flow.Session) {
	p.scan.irregular.warn(p.config.Log(), &p.lastIrregular, irregularWarning)
	p.postponed.warn(p.config.Log(), &p.lastPostponed, "too many files have times in the future; the rest wait for a later firing")
	if p.memory != nil {
		p.memory.raiseFloor()
		p.memory.save(session)
	}
	session.SetState(placeKey, "")
	p.Close()
}

package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
)

// A file is put in three steps. Each is synced, and then committed in the flowfile's cursor.
//
//  1. Stage: write the content under a temporary name, and an empty receipt beside it.
//  2. Publish: rename it. A replay that finds the receipt alone knows that this was done, even
//     if a reader has taken the file since. One that finds no receipt knows that the directory
//     was cleared, and stages again.
//  3. Tidy: remove the receipt, and send the flowfile on.
//
// So a file that has the name when ours is still staged is another's, however like ours it is.
const (
	staged    = "staged"
	published = "published"
)

// putting is one session of PutFile.
type putting struct {
	*putFile
	session *flow.Session
	written int64
	// touched has the directories to sync before the commit, and counts the entries of some.
	touched map[string]bool
	counts  map[string]int64
}

// delivery is one flowfile's place on disk.
type delivery struct {
	file                     *flow.FlowFile
	dir                      *localfile.Dir
	name, temporary, receipt string
}

// undecidedError is a fault that leaves it unknown whether a file was published.
type undecidedError struct{ error }

func isRetried(err error) bool {
	_, undecided := errors.AsType[undecidedError](err)
	return undecided || localfile.Transient(err)
}

func (p *putting) newDelivery(file *flow.FlowFile, dir *localfile.Dir, name string) delivery {
	digest := sha256.Sum256([]byte(p.config.RunID() + file.DeliveryKey() + p.config.Name()))
	stem := fmt.Sprintf("%s%x", localfile.TemporaryPrefix, digest[:12])
	p.touched[dir.Path] = true
	return delivery{file, dir, name, stem + ".part", stem + ".receipt"}
}

// The cursor holds the place too, since an expression may give another the next time.
func (d delivery) reach(step string) {
	d.file.SetCursor(fmt.Sprintf("%s %+q %+q", step, d.dir.Path, d.name))
}

func (p *putting) step(file *flow.FlowFile) (done bool, err error) {
	var reached, directory, name string
	if _, err := fmt.Sscanf(file.Cursor(), "%s %q %q", &reached, &directory, &name); err != nil {
		return p.begin(file)
	}
	dir, err := localfile.Reopen(directory)
	if errors.Is(err, fs.ErrNotExist) {
		file.SetCursor("")
		return reached == published, nil
	} else if err != nil {
		return false, undecidedError{err}
	}
	defer dir.Close()
	d := p.newDelivery(file, dir, name)
	if reached == staged {
		return p.publish(d)
	}
	if err := d.withdraw(); err != nil {
		return false, undecidedError{err}
	}
	return true, nil
}

func (p *putting) begin(file *flow.FlowFile) (done bool, err error) {
	config, err := p.config.For(file)
	if err != nil {
		return false, err
	}
	filename, _ := file.Attribute("filename")
	dir, name, err := p.open(config, filename)
	if err == nil {
		defer dir.Close()
		done, err = p.stage(config, p.newDelivery(file, dir, name))
	}
	if err != nil {
		return false, fmt.Errorf("write %.200q in %.200q: %w", filename, config.Text("directory"), err)
	}
	return done, nil
}

func (p *putting) open(config flow.Config, filename string) (*localfile.Dir, string, error) {
	if err := localfile.Below(filename); err != nil {
		return nil, "", err
	}
	below, name := filepath.Split(filename)
	if name == "" || name == "." || strings.HasPrefix(name, localfile.TemporaryPrefix) {
		return nil, "", errors.New("a file cannot have that name; set another filename")
	}
	create := config.Bool("create_missing_directories")
	dir, err := p.fence.Dir(config.Text("directory"), create)
	if err != nil || below == "" {
		return dir, name, err
	}
	defer dir.Close()
	inner, err := dir.Sub(below, create)
	return inner, name, err
}

func (p *putting) stage(config flow.Config, d delivery) (done bool, err error) {
	metadata, err := metadataOf(config)
	if err != nil {
		return false, err
	}
	if inUse, err := d.dir.Has(d.name); err != nil {
		return false, err
	} else if inUse && config.Text(onConflict) != "replace" {
		return p.giveWay(d, fs.ErrExist)
	}
	content := p.session.Read(d.file)
	defer content.Close()
	err = d.dir.Write(d.temporary, metadata.firstMode(), func(file *os.File) error {
		if _, err := io.Copy(file, content); err != nil {
			return err
		}
		return metadata.apply(d.dir, d.temporary, file)
	})
	if err != nil {
		return false, errors.Join(err, d.withdraw())
	}
	receipt, err := d.dir.OpenFile(d.receipt, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = receipt.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return false, errors.Join(err, d.withdraw())
	}
	p.written += d.file.Size()
	d.reach(staged)
	return false, nil
}

func (p *putting) publish(d delivery) (done bool, err error) {
	receipted, errReceipt := d.dir.Has(d.receipt)
	temporary, errTemporary := d.dir.Lstat(d.temporary)
	existing, errExisting := d.dir.Lstat(d.name)
	for _, err := range []error{errReceipt, errTemporary, errExisting} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, undecidedError{err}
		}
	}
	switch {
	case !receipted:
		d.file.SetCursor("")
		return false, d.withdraw()
	case temporary == nil && existing == nil:
		p.config.Log().Warn("a file that was put just before a stop is gone, and is not written again", "file", d.dir.Join(d.name))
	case temporary == nil:
	case os.SameFile(temporary, existing): // the file system renames by a link and a removal
	default:
		if err := p.rename(d, existing != nil); localfile.Transient(err) {
			return false, err
		} else if err != nil {
			if done, err = p.giveWay(d, err); err != nil {
				err = fmt.Errorf("write %q: %w", d.dir.Join(d.name), err)
			}
			return done, err
		}
	}
	d.reach(published)
	return false, nil
}

func (p *putting) rename(d delivery, inUse bool) error {
	limit := p.config.Int("maximum_file_count")
	if limit > 0 && !inUse {
		count, known := p.counts[d.dir.Path]
		if !known {
			if err := d.dir.EachName(func(string) bool { count++; return count < limit }); err != nil {
				return err
			}
		}
		if p.counts[d.dir.Path] = count + 1; count >= limit {
			return fmt.Errorf("the directory has reached maximum_file_count, which is %d", limit)
		}
	}
	return localfile.Move(d.dir, d.temporary, d.dir, d.name, p.config.Text(onConflict) == "replace")
}

// giveWay ends a delivery that will not be published.
func (p *putting) giveWay(d delivery, cause error) (done bool, err error) {
	if err := d.withdraw(); err != nil {
		return false, undecidedError{err}
	}
	switch strategy := p.config.Text(onConflict); {
	case !errors.Is(cause, fs.ErrExist) || strategy == "replace":
		return false, cause
	case strategy == "ignore":
		return true, nil
	}
	return false, errors.New("the name is in use; give each flowfile its own filename, or change " + onConflict)
}

// withdraw removes the receipt first: alone, it would say that the file was published.
func (d delivery) withdraw() error {
	left := map[string]bool{}
	for _, name := range []string{d.receipt, d.temporary} {
		var err error
		if left[name], err = d.dir.Has(name); err != nil {
			return err
		}
	}
	if left[d.receipt] {
		if err := d.dir.Discard(d.receipt); err != nil {
			return err
		}
	}
	if !left[d.temporary] {
		return nil
	}
	if err := d.dir.Sync(); err != nil {
		return err
	}
	return d.dir.Discard(d.temporary)
}

func (p *putting) sync() error {
	for path := range p.touched {
		dir, err := localfile.Reopen(path)
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Package userfile changes text files that belong to the user and to other
// programs. A file keeps its mode, its links, its line endings and its byte-order mark.
package userfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/statefile"
)

const byteOrderMark = "\ufeff"

// File is a file as it was read, and the text that it is to have.
type File struct {
	// Path is as it was given, and Target is where its links lead.
	Path, Target string
	// Text has no byte-order mark, and ends in a newline unless it is empty.
	// Its lines end in LF unless the file mixes line endings.
	Text string
	// Mode is the file's, or 0600 for one that does not exist.
	Mode fs.FileMode

	info               fs.FileInfo // nil if there is no file
	stored, original   string      // the bytes on disk, and the Text that they gave
	marked, crlf, open bool        // open: the last line has no ending
}

// Read reads a file. One that does not exist has no text.
func Read(path string) (*File, error) {
	f := &File{Path: path, Target: follow(path), Mode: 0o600}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	var content []byte
	if err == nil {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, f.failed("read", err)
	}
	f.info, f.Mode, f.stored = info, info.Mode().Perm(), string(content)
	f.Text, f.marked = strings.CutPrefix(f.stored, byteOrderMark)
	if lines := strings.Count(f.Text, "\n"); lines > 0 && lines == strings.Count(f.Text, "\r\n") {
		f.Text, f.crlf = strings.ReplaceAll(f.Text, "\r\n", "\n"), true
	}
	if f.Text != "" && !strings.HasSuffix(f.Text, "\n") {
		f.Text, f.open = f.Text+"\n", true
	}
	f.original = f.Text
	return f, nil
}

// follow returns the file that a link names, even if that does not exist yet.
func follow(path string) string {
	const mostLinks = 40 // as in Linux, whose Stat reports a loop
	for range mostLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // Readlink has just passed through it
			next = filepath.Join(dir, next)
		}
		path = next
	}
	return path
}

// Exists reports whether there was a file to read.
func (f *File) Exists() bool { return f.info != nil }

// Marked reports whether the file starts with a byte-order mark.
func (f *File) Marked() bool { return f.marked }

// Changed reports whether Save has anything to do.
func (f *File) Changed() bool { return f.Text != f.original }

// Writable refuses a file that is read-only or another user's, which a rename would replace regardless.
func (f *File) Writable() error {
	switch {
	case f.info == nil:
	case f.Mode&0o200 == 0:
		return f.failed("change", errors.New("it is read-only"))
	case !statefile.Ours(f.info):
		return f.failed("change", errors.New("it belongs to another user"))
	}
	return nil
}

// Save replaces the file in one step, or deletes it if it has no text and no
// link leads to it. It refuses if the file has changed since Read.
func (f *File) Save() error {
	if !f.Changed() {
		return nil
	}
	if err := f.Writable(); err != nil {
		return err
	}
	now, err := Read(f.Path)
	if err != nil {
		return err
	}
	if now.stored != f.stored || now.Target != f.Target {
		return fault.New(fault.Refused, "another program has just changed %s", f.Path).WithHint("run the command again")
	}
	if f.Text == "" && f.Target == f.Path {
		err = os.Remove(f.Path)
	} else {
		err = f.replace()
	}
	if err != nil {
		return f.failed("write", err)
	}
	return nil
}

// replace writes under another name first, so that the file never has the wrong mode.
func (f *File) replace() error {
	dir := filepath.Dir(f.Target)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft := filepath.Join(dir, ".airdress-"+rand.Text())
	err := statefile.Write(draft, []byte(f.encoded()))
	if err == nil {
		err = os.Chmod(draft, f.Mode)
	}
	if err == nil {
		err = os.Rename(draft, f.Target)
	}
	if err != nil {
		_ = os.Remove(draft) // there may be none
		return err
	}
	return statefile.SyncDir(dir)
}

func (f *File) encoded() string {
	text := f.Text
	if f.open {
		text = strings.TrimSuffix(text, "\n")
	}
	if f.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if f.marked {
		text = byteOrderMark + text
	}
	return text
}

func (f *File) failed(verb string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fault.New(fault.Refused, "cannot %s %s: %v", verb, f.Path, err).WithHint("see `ls -l` for that file and its folder, correct it, and try again")
}

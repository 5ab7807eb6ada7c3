package statefile

import (
	"errors"

	"github.com/fsnotify/fsnotify"
)

// Watch returns a watcher of one file or folder. The caller closes it.
func Watch(path string) (*fsnotify.Watcher, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	if err := watcher.Add(path); err != nil {
		return nil, errors.Join(err, watcher.Close())
	}
	return watcher, nil
}

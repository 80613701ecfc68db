package scaffold

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// creation makes files and folders that did not exist, and can take them all back.
type creation struct {
	// made holds files and folders, the outer ones first. A folder among them is removed only if it is empty by then.
	made []string
	// filled holds folders that other programs fill.
	filled []string
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c *creation) folder(path string, mode os.FileMode) error {
	if exists(path) || path == filepath.Dir(path) {
		return nil
	}
	if err := c.folder(filepath.Dir(path), mode); err != nil {
		return err
	}
	if err := os.Mkdir(path, mode); err != nil {
		return err
	}
	c.made = append(c.made, path)
	return nil
}

// file fails if the file exists. The folders that it makes are open to those who may read the file.
func (c *creation) file(path string, text []byte, mode os.FileMode) error {
	searchable := mode & 0o444 >> 2
	if err := c.folder(filepath.Dir(path), mode|searchable); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	c.made = append(c.made, path)
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// folderToFill makes a new folder for another program. It fails if the folder exists.
func (c *creation) folderToFill(path string) error {
	if err := requireAbsent(filepath.Dir(path), filepath.Base(path)); err != nil {
		return err
	}
	if err := c.folder(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return err
	}
	c.filled = append(c.filled, path)
	return nil
}

func (c *creation) undo() (err error) {
	for _, folder := range c.filled {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	for _, path := range slices.Backward(c.made) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

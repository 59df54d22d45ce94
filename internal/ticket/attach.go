package ticket

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"casework/internal/home"
	"casework/internal/text"
)

const maxAttachment = 100 << 20

// Attach copies files and folders into a case, and returns their names there. Sizes are checked before any copying.
func Attach(folder home.Folder, paths []string) ([]string, error) {
	type file struct{ path, name string }
	var files []file
	for _, path := range paths {
		err := walk(path, func(path, name string, size int64) error {
			if size > maxAttachment {
				return tooLarge(path)
			}
			files = append(files, file{path, name})
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("cannot attach: %w", err)
		}
	}
	var names []string
	for _, f := range files {
		source, err := os.Open(f.path)
		if err != nil {
			return nil, fmt.Errorf("cannot attach: %w", err)
		}
		name, err := Add(folder, f.name, source)
		source.Close()
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func tooLarge(name string) error {
	return fmt.Errorf("%s is over 100 MB; attach only the part around the trouble", name)
}

// walk visits a file, which may be a pipe, or the files under a folder. It follows no link inside a folder, since that
// could bring in what the user never saw there.
func walk(root string, visit func(path, name string, size int64) error) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if root, err = filepath.Abs(root); err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(root, filepath.Base(root), info.Size())
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(filepath.Join(root, name), filepath.Join(filepath.Base(root), name), info.Size())
	})
}

// Add stores one attachment, under a new name if its own is taken, and returns that name.
func Add(folder home.Folder, name string, content io.Reader) (string, error) {
	dir := home.Folder(folder.Path(home.AttachmentsDir))
	name = filepath.Join("/", name)[1:] // it cannot climb out
	extension := filepath.Ext(name)
	for n, stem := 2, strings.TrimSuffix(name, extension); ; n++ {
		if _, err := os.Lstat(dir.Path(name)); err != nil {
			break
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	limited := &io.LimitedReader{R: content, N: maxAttachment + 1}
	if err := dir.Copy(name, text.Reader(limited)); err != nil {
		return "", err
	}
	if limited.N == 0 {
		return "", errors.Join(tooLarge(name), os.Remove(dir.Path(name)))
	}
	return name, nil
}

// An Attachment is a file that came with a ticket.
type Attachment struct {
	Path string
	Size int64
}

// Attachments lists a case's attachments.
func Attachments(folder home.Folder) (all []Attachment, err error) {
	err = walk(folder.Path(home.AttachmentsDir), func(path, _ string, size int64) error {
		all = append(all, Attachment{path, size})
		return nil
	})
	return all, err
}

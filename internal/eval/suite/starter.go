package suite

import (
	"embed"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"
)

// Each incident is one archive, so that Go does not take its files for casework's own.
//
//go:embed starter/*.txtar
var starter embed.FS

// UnpackStarter writes the built-in suite into dir, which must not hold it already.
func UnpackStarter(dir string) error {
	names, _ := fs.Glob(starter, "starter/*")
	for _, name := range names {
		data, err := starter.ReadFile(name)
		if err != nil {
			return err
		}
		files, err := txtar.FS(txtar.Parse(data))
		if err != nil {
			return err
		}
		if err := os.CopyFS(filepath.Join(dir, strings.TrimSuffix(path.Base(name), ".txtar")), files); err != nil {
			return err
		}
	}
	return nil
}

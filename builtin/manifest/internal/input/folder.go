package input

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// appleDouble starts the "._name.yaml" files in which macOS keeps the
// attributes of name.yaml in archives and on foreign disks.
var appleDouble = []byte{0, 5, 0x16, 7}

// ReadFolder returns the files below root, hidden ones too, sorted by path.
func ReadFolder(ctx context.Context, root string) (files []File) {
	// The separator makes the walk enter a root that is itself a link.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			files = append(files, File{Name: path, Err: withoutPath(err)})
		case entry.IsDir():
		case entry.Type()&fs.ModeSymlink != 0 && IsFolder(path):
			if !IsWithin(root, path) {
				files = append(files, File{Name: path, Link: true})
			}
		case IsManifest(path):
			if file, ok := ReadInFolder(ctx, path); ok {
				files = append(files, file)
			}
		case entry.Type()&fs.ModeSymlink != 0:
			_, err := os.Stat(path)
			files = append(files, File{Name: path, Skipped: true, Dangling: err != nil})
		default:
			files = append(files, File{Name: path, Skipped: true})
		}
		return ctx.Err()
	})
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(filepath.ToSlash(a.Name), filepath.ToSlash(b.Name)) })
	return files
}

// ReadInFolder reads a file that was found in a folder. It reports false for one that only has the attributes of another.
func ReadInFolder(ctx context.Context, path string) (File, bool) {
	file := unlessCancelled(ctx, path, func() ([]byte, error) { return readFile(path) })
	return file, !bytes.HasPrefix(file.Data, appleDouble)
}

// MayHold reports whether a folder has a wanted file at any depth, or a part that cannot be searched for one.
func MayHold(folder string, wanted func(string) bool) (found bool) {
	_ = filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if found = err != nil || !entry.IsDir() && (wanted(path) || IsFolder(path)); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// IsManifest reports whether a file is named like YAML or JSON.
func IsManifest(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// IsWithin reports whether a walk of root reaches a link's target anyway, as with
// the "..data" of a mounted ConfigMap.
func IsWithin(root, link string) bool {
	rootInfo, err := os.Stat(root)
	if err != nil {
		return false
	}
	target, err := filepath.EvalSymlinks(link)
	if err == nil {
		target, err = filepath.Abs(target)
	}
	for ; err == nil && target != filepath.Dir(target); target = filepath.Dir(target) {
		if info, err := os.Stat(target); err == nil && os.SameFile(info, rootInfo) {
			return true
		}
	}
	return false
}

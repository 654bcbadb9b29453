// Package input fetches the bytes that a -f argument names.
package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const (
	// MaxBytes is the size of the largest file, download or standard input.
	MaxBytes = 64 << 20

	downloadTimeout = 5 * time.Minute
)

// ErrTooLarge says that an input has more than MaxBytes.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB; divide it into several files", MaxBytes>>20)

// A File is a text to parse, or the reason why there is none.
type File struct {
	// Name is for messages; it leaves out the credentials in a URL.
	Name string
	Data []byte
	Err  error
	// Link marks a link to a folder, which is not followed and has no Data.
	Link bool
	// Dangling marks a link to nothing, which may have been one to a folder.
	Dangling bool
	// Skipped marks a file of a folder that is not named like a manifest. It has no Data: see [ReadInFolder].
	Skipped bool
}

// Read returns the file, URL or standard input ("-") that arg names.
func Read(ctx context.Context, arg string, stdin io.Reader) File {
	switch lower := strings.ToLower(arg); {
	case arg == "-":
		return readStdin(ctx, stdin)
	case strings.HasPrefix(lower, "http://"), strings.HasPrefix(lower, "https://"):
		return download(ctx, arg)
	}
	return unlessCancelled(ctx, arg, func() ([]byte, error) { return readFile(arg) })
}

// IsRegularFile tells a file on disk from a folder, a pipe, a URL and standard input.
func IsRegularFile(arg string) bool {
	info, err := os.Stat(arg)
	return err == nil && info.Mode().IsRegular() && arg != "-" && arg != "/dev/stdin"
}

// IsFolder reports whether path is a folder, or a link to one.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && path != "-"
}

func readStdin(ctx context.Context, stdin io.Reader) File {
	if stdin == nil {
		return File{Name: "stdin", Err: errors.New("standard input is not available")}
	}
	return unlessCancelled(ctx, "stdin", func() ([]byte, error) { return readAll(stdin) })
}

// unlessCancelled gives up on a pipe that nobody writes to once ctx is done.
func unlessCancelled(ctx context.Context, name string, read func() ([]byte, error)) File {
	done := make(chan File, 1)
	go func() {
		data, err := read()
		done <- File{Name: name, Data: data, Err: withoutPath(err)}
	}()
	select {
	case file := <-done:
		return file
	case <-ctx.Done():
		return File{Name: name, Err: ctx.Err()}
	}
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, ErrTooLarge
	}
	return readAll(file)
}

// readAll collects pieces, so that refusing an endless stream takes no more
// memory than the limit.
func readAll(r io.Reader) ([]byte, error) {
	var pieces [][]byte
	for total := 0; total <= MaxBytes; {
		piece := bytes.NewBuffer(make([]byte, 0, min(total, 1<<20)+4096+bytes.MinRead))
		n, err := io.CopyN(piece, r, int64(piece.Cap()-bytes.MinRead))
		pieces, total = append(pieces, piece.Bytes()), total+int(n)
		if err == io.EOF && total <= MaxBytes { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
			return bytes.Join(pieces, nil), nil
		} else if err != nil && total <= MaxBytes {
			return nil, err
		}
	}
	return nil, ErrTooLarge
}

// withoutPath drops what File.Name says already.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

func download(ctx context.Context, address string) File {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return File{Name: "-f", Err: errors.New("the URL is malformed")}
	}
	shown := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
	data, err := get(request)
	return File{Name: shown.String(), Data: data, Err: withoutPath(err)}
}

func get(request *http.Request) ([]byte, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if response.ContentLength > MaxBytes {
		return nil, ErrTooLarge
	}
	return readAll(response.Body)
}

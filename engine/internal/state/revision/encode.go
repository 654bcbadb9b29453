package revision

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"davit.dev/davit/pipeline"
)

// maxContent bounds what a revision may unpack to.
const maxContent = 1 << 30

// The decoders' own messages could quote a Secret.
var errUnreadable = errors.New("its data cannot be read")

// Encode returns the content as gzipped JSON.
func (c *Content) Encode() ([]byte, error) {
	// encoding/json would scan and copy each object twice more, so it gets an empty list, which is filled in below.
	// Objects is the first field, so the first bracket is its own.
	rest := *c
	rest.Objects = []*pipeline.Object{}
	frame, err := json.Marshal(rest)
	if err != nil {
		return nil, err
	}
	text, end, _ := bytes.Cut(frame, []byte("]"))
	text = slices.Clone(text)

	var packed bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	for i, obj := range c.Objects {
		if i > 0 {
			text = append(text, ',')
		}
		if text, err = pipeline.AppendJSON(text, obj.Tree()); err != nil {
			return nil, err
		}
		if _, err := zipper.Write(text); err != nil {
			return nil, err
		}
		text = text[:0]
	}
	_, err = fmt.Fprintf(zipper, "%s]%s", text, end)
	if err := errors.Join(err, zipper.Close()); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

// Packed is a content that is ready to be stored.
type Packed struct {
	data      []byte
	manifests string
	objects   int
}

// Pack encodes the content for a store in that namespace, less the Secrets that must not be kept there.
func (c *Content) Pack(namespace string) (*Packed, error) {
	if !c.AllSecrets {
		c = c.Withhold(namespace)
	}
	data, err := c.Encode()
	return &Packed{data, c.Digest(), len(c.Objects) + len(c.Withheld)}, err
}

// decode reads what Encode wrote. The objects name source as their file.
func decode(packed []byte, source string) (*Content, error) {
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errUnreadable
	}
	var content Content
	// A content without its list of objects must not pass for an empty app.
	if json.NewDecoder(io.LimitReader(unzipper, maxContent)).Decode(&content) != nil || content.Objects == nil {
		return nil, errUnreadable
	}
	for _, objects := range [][]*pipeline.Object{content.Objects, content.Rules} {
		if slices.Contains(objects, nil) {
			return nil, errUnreadable
		}
		for i, obj := range objects {
			objects[i] = pipeline.NewObject(obj.Tree(), pipeline.Source{File: source})
		}
	}
	return &content, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

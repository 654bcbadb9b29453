package decode

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// toText returns data as UTF-8 with "\n" line ends and no byte-order marks.
func toText(data []byte) (string, *Problem) {
	if enc := wideEncoding(data); enc != nil {
		var err *Problem
		if data, err = narrow(enc, data); err != nil {
			return "", err
		}
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	if !utf8.ValidString(text) {
		at := commonPrefix([]byte(text), []byte(strings.ToValidUTF8(text, "\x00")))
		return "", problemf(lineAt(text, at), "the text is not UTF-8; save the file as UTF-8")
	}
	// As in kubectl, a block scalar ends the same with or without a last newline.
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	// Files joined with cat keep their marks, each at the start of a line.
	return strings.ReplaceAll(strings.TrimLeft(text, byteOrderMark), "\n"+byteOrderMark, "\n"), nil
}

// wideEncoding tells UTF-16 and UTF-32 from the first bytes, as section 5.2 of
// the YAML 1.2 specification does. It returns nil for UTF-8.
func wideEncoding(data []byte) encoding.Encoding {
	has := func(at int, prefix string) bool {
		return len(data) >= at && bytes.HasPrefix(data[at:], []byte(prefix))
	}
	switch {
	case has(0, "\x00\x00\xfe\xff"), has(0, "\x00\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has(0, "\xff\xfe\x00\x00"), has(1, "\x00\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has(0, "\xfe\xff"), has(0, "\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case has(0, "\xff\xfe"), has(1, "\x00"):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}

// narrow converts data to UTF-8. The decoders replace what they cannot read
// without a word, so the result is checked by converting it back.
func narrow(enc encoding.Encoding, data []byte) ([]byte, *Problem) {
	text, _ := enc.NewDecoder().Bytes(data)
	back, _ := enc.NewEncoder().Bytes(text)
	if bytes.Equal(back, data) {
		return text, nil
	}
	good, _ := enc.NewDecoder().Bytes(data[:commonPrefix(back, data)])
	return nil, problemf(lineAt(string(good), len(good)),
		"the text starts as UTF-16 or UTF-32, but is cut off or mixed with another encoding; save the file as UTF-8")
}

func commonPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(max(offset, 0), len(text))], "\n")
}

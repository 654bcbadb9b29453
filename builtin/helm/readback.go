package helm

import (
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// found has, for generated texts, what the release has in their place. The first finding counts.
type found map[string]string

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func decode(text string) string {
	data, _ := base64.StdEncoding.DecodeString(text) // what is no base64 matches nothing
	return string(data)
}

// readTexts looks for each of the texts in a field, plain or in base64, and for one as long in its place in old.
func (f found) readTexts(field, old string, texts []string) {
	var forms []string
	plain := map[string]string{}
	for _, text := range texts {
		for _, form := range []string{encode(text), text} {
			if strings.Contains(field, form) {
				forms, plain[form] = append(forms, regexp.QuoteMeta(form)), text // the shortest text has the last word
			}
		}
	}
	if len(forms) == 0 {
		return
	}
	generated := regexp.MustCompile(strings.Join(forms, "|"))
	// The field may have been edited, so less and less of it has to agree.
	lines := strings.Split(field, "\n")
	for n, part := range slices.Concat([]string{field}, lines, lines) {
		held := generated.FindAllString(part, -1)
		if len(held) == 0 {
			continue
		}
		shape, err := regexp.Compile(shapeOf(held, generated.Split(part, -1), n > len(lines)))
		if err != nil { // binary data
			continue
		}
		now, then := shape.FindAllStringSubmatch(field, -1), shape.FindAllStringSubmatch(old, -1)
		at := slices.IndexFunc(now, func(match []string) bool { return slices.Equal(match[1:], held) })
		for i := 0; at >= 0 && len(now) == len(then) && i < len(held); i++ {
			text, value := plain[held[i]], then[at][i+1]
			if held[i] != text {
				value = decode(value)
			}
			if len(value) == len(text) {
				f[text] = cmp.Or(f[text], value)
			}
		}
	}
}

// shapeOf returns a pattern for the texts around, with any of the same length for those held between them.
// A loose one takes only the last word before them and the first character after.
func shapeOf(held, around []string, loose bool) string {
	start, end := "^"+regexp.QuoteMeta(around[0]), regexp.QuoteMeta(around[len(held)])+"$"
	if before := lastWord.FindString(around[0]); loose && before != "" {
		start = regexp.QuoteMeta(before)
	}
	if after := around[len(held)]; loose && after != "" {
		end = regexp.QuoteMeta(after[:1])
	}
	pattern := "(?m)" + start
	for i, text := range held {
		if i > 0 {
			pattern += regexp.QuoteMeta(around[i])
		}
		pattern += fmt.Sprintf("(%s.{%d})", strings.Repeat(".{1000}", len(text)/1000), len(text)%1000) // 1000 is the most that a count may be
	}
	return pattern + end
}

var quoted = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"`)

// readQuoted is readTexts within the quoted strings of a field, in order, where escapes would hide a text.
func (f found) readQuoted(field, old string, texts []string) {
	now, then := quoted.FindAllString(field, -1), quoted.FindAllString(old, -1)
	for i := 0; len(now) == len(then) && i < len(now); i++ {
		if now[i] != then[i] && strings.Contains(now[i]+then[i], `\`) {
			f.readTexts(textOf([]byte(now[i])), textOf([]byte(then[i])), texts)
		}
	}
}

const pemStart = "-----BEGIN"

var (
	lastWord   = regexp.MustCompile(`\w+\W*$`)
	encodedPEM = regexp.MustCompile(encode(pemStart[:9]) + `[A-Za-z0-9+/]+=*`)
	pemBlock   = regexp.MustCompile(`-----BEGIN ([A-Z ]+)-----([^-]+)-----END`)
	pemSpace   = regexp.MustCompile(`\s|\\n`)
)

// pemBlocks returns the keys and certificates in a text as the chart's functions return them, however they are indented, quoted or encoded.
func pemBlocks(text string) (blocks []string) {
	for _, match := range pemBlock.FindAllStringSubmatch(encodedPEM.ReplaceAllStringFunc(text, decode), -1) {
		block := pem.Block{Type: match[1], Bytes: []byte(decode(pemSpace.ReplaceAllString(match[2], "")))}
		blocks = append(blocks, string(pem.EncodeToMemory(&block)))
	}
	return blocks
}

// readPEM pairs the keys and certificates of a field with those of old, in order.
func (f found) readPEM(field, old string) {
	now, then := pemBlocks(field), pemBlocks(old)
	for i := 0; len(now) == len(then) && i < len(now); i++ {
		if header, _, _ := strings.Cut(now[i], "\n"); strings.HasPrefix(then[i], header) {
			f[now[i]] = cmp.Or(f[now[i]], then[i])
		}
	}
}

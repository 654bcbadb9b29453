package helm

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// minCarried keeps a text that may stand in a field by chance from being looked for.
const minCarried = 5

const pemStart = "-----BEGIN"

func holdsPEM(text string) bool {
	return strings.Contains(text, pemStart) || strings.Contains(text, encode(pemStart[:9]))
}

// carry renders again with the results that the release's manifests show.
func (t *takeover) carry(ctx context.Context, fresh output) (output, error) {
	found, texts := map[string]string{}, textsOf(fresh.Results)
	for _, f := range t.changes(t.index(fresh.objects)) {
		old, _ := f.in(t.old)
		readBack(f.text, old, texts, found)
	}
	all := map[string]json.RawMessage{}
	for call, result := range fresh.Results {
		if old, ok := resultOf(call, result, found); ok {
			all[call], _ = json.Marshal(old) // a text or a certificate
		}
	}
	// Certificates sign each other, so all are carried or none.
	passwords := maps.Clone(all)
	maps.DeleteFunc(passwords, func(_ string, result json.RawMessage) bool { return holdsPEM(string(result)) })
	if len(all) > len(passwords) {
		if out, err := t.render(ctx, trial{Carried: all}); err == nil && !t.hasNewPEM(out, fresh) {
			return out, nil
		}
	}
	if len(passwords) == 0 {
		return fresh, nil
	}
	return t.render(ctx, trial{Carried: passwords})
}

// hasNewPEM reports whether a field of out has a generated key or certificate that the release has not.
func (t *takeover) hasNewPEM(out, fresh output) bool {
	other, carried := t.index(fresh.objects), textsOf(out.carried)
	return slices.ContainsFunc(t.changes(t.index(out.objects)), func(f field) bool {
		rest := f.text
		for _, text := range carried {
			rest = strings.NewReplacer(text, "", encode(text), "").Replace(rest)
		}
		return f.differsIn(other) && holdsPEM(rest)
	})
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// textsOf returns the texts within results, the longest first.
func textsOf(results map[string]json.RawMessage) (texts []string) {
	for _, result := range results {
		var text string
		_ = json.Unmarshal(result, &text) // or it is a number or a certificate
		c := certificateOf(result)
		texts = append(texts, text, c.Cert, c.Key)
	}
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < minCarried })
}

// readBack adds to found what old has in the place of each of the texts in a field, plain or in base64.
// If the field was edited, it goes by the line around the text.
func readBack(field, old string, texts []string, found map[string]string) {
	var forms []string
	plain := map[string]string{}
	for _, text := range texts {
		for _, form := range []string{encode(text), text} {
			if strings.Contains(field, form) {
				forms, plain[form] = append(forms, regexp.QuoteMeta(form)), text
			}
		}
	}
	if len(forms) == 0 {
		return
	}
	generated := regexp.MustCompile(strings.Join(forms, "|"))
	for _, part := range slices.Concat([]string{field}, strings.Split(field, "\n")) {
		held, around := generated.FindAllString(part, -1), generated.Split(part, -1)
		if len(held) == 0 {
			continue
		}
		pattern := "(?m)^" + regexp.QuoteMeta(around[0])
		for i, form := range held {
			pattern += "(" + shapeOf(form, plain[form]) + ")" + regexp.QuoteMeta(around[i+1])
		}
		shape, err := regexp.Compile(pattern + "$")
		if err != nil { // binary data
			continue
		}
		matches := shape.FindAllStringSubmatch(old, 2)
		for i := 0; len(matches) == 1 && i < len(held); i++ {
			text, value := plain[held[i]], matches[0][i+1]
			if held[i] != text {
				decoded, _ := base64.StdEncoding.DecodeString(value) // what is no base64 does not fit the function either
				value = string(decoded)
			}
			if found[text] == "" && (len(value) == len(text) || strings.HasPrefix(value, pemStart)) {
				found[text] = value
			}
		}
	}
}

// shapeOf returns a pattern for other results of the call that returned text, which a field has as form.
func shapeOf(form, text string) string {
	switch {
	case !strings.HasPrefix(text, pemStart):
		return strings.Repeat(".{1000}", len(form)/1000) + fmt.Sprintf(".{%d}", len(form)%1000)
	case form == text:
		return pemStart + `[^-]+-----[^-]+-----END[^-]+-----\n`
	}
	return `[A-Za-z0-9+/]+=*`
}

// isRandom reports whether a call's result owes nothing to its arguments but its length.
func isRandom(call string) bool {
	words := strings.Fields(call)
	function := words[len(words)-2]
	return strings.HasPrefix(function, "rand") || function == "uuidv4"
}

// resultOf returns what a call that now gave fresh gave in the release. A result that stands for its arguments, such
// as a hash or a certificate for other names, could hide an edit, and is not carried.
func resultOf(call string, fresh json.RawMessage, found map[string]string) (any, bool) {
	var text string
	if json.Unmarshal(fresh, &text) == nil {
		header, _, _ := strings.Cut(text, "\n")
		return found[text], found[text] != "" && (isRandom(call) || holdsPEM(header) && strings.HasPrefix(found[text], header))
	}
	// Most charts print no authority's key. It stays empty, and the authority is made anew if it has to sign again.
	c := certificateOf(fresh)
	old := certificate{found[c.Cert], found[c.Key]}
	was, is := parseCertificate(old.Cert), parseCertificate(c.Cert)
	names := func(c *x509.Certificate) string { return fmt.Sprint(c.Subject.CommonName, c.DNSNames, c.IPAddresses) }
	return old, was != nil && is != nil && names(was) == names(is) && !isExpiring(was, time.Now()) && (old.Key != "" || is.IsCA)
}

package helm

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// carry renders again with the results that the release's manifests show.
func (t *takeover) carry(ctx context.Context, out output) (_ output, err error) {
	// Random names come first, or their objects would have nothing to be compared with.
	if how := out.carrying(t.readNames(out)); len(how.Carried) > 0 {
		if out, err = t.render(ctx, how); err != nil {
			return out, err
		}
	}
	all := out.carrying(t.readFields(out))
	// Certificates sign each other, so all are carried or none.
	passwords := all
	passwords.Carried = maps.Clone(all.Carried)
	maps.DeleteFunc(passwords.Carried, func(_ string, result json.RawMessage) bool { return certificateOf(result).Cert != "" })
	if len(all.Carried) > len(passwords.Carried) {
		if signed, err := t.render(ctx, all); err == nil && t.keepsCertificates(signed) {
			return signed, nil
		}
	}
	if len(passwords.Carried) == 0 {
		return out, nil
	}
	return t.render(ctx, passwords)
}

func (t *takeover) readNames(out output) found {
	now, names, texts := t.index(out.objects), found{}, out.texts()
	for key, obj := range now {
		if t.old[key] != nil {
			continue
		}
		var candidates []string
		for oldKey, old := range t.old {
			if now[oldKey] == nil && old.ID().Kind == obj.ID().Kind {
				candidates = append(candidates, old.ID().Name)
			}
		}
		names.readTexts(obj.ID().Name, strings.Join(candidates, "\n"), texts)
	}
	return names
}

func (t *takeover) readFields(out output) found {
	fields, texts := found{}, out.texts()
	for _, f := range t.changes(t.index(out.objects)) {
		old, _ := f.in(t.old)
		fields.readQuoted(f.text, old, texts)
		fields.readTexts(f.text, old, texts)
		fields.readPEM(f.text, old)
		if _, err := strconv.Atoi(f.text); err == nil && fields[f.text] == "" { // for randInt
			fields[f.text] = old
		}
		if written := f.obj.Text(f.path...); written != f.text { // randBytes gives what a Secret's data takes
			fields.readTexts(written, encode(old), texts)
		}
	}
	return fields
}

// keepsCertificates reports whether no field that the release has gets a certificate, or its key, that was made anew.
func (t *takeover) keepsCertificates(out output) bool {
	var changed []string
	for _, f := range t.changes(t.index(out.objects)) {
		changed = append(changed, pemBlocks(f.text)...)
	}
	for call, result := range out.Results {
		if c := certificateOf(result); out.trial.Carried[call] == nil && (slices.Contains(changed, c.Cert) || slices.Contains(changed, c.Key)) {
			return false
		}
	}
	return true
}

// texts returns the generated texts but for keys and certificates, the longest first.
func (o output) texts() []string {
	texts := slices.Collect(maps.Keys(o.Derived))
	texts = slices.DeleteFunc(texts, func(text string) bool { return strings.HasPrefix(text, pemStart) })
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return texts
}

// carrying returns the trial in which the calls of o give what was found in their place.
func (o output) carrying(old found) trial {
	how := trial{Carried: map[string]json.RawMessage{}, Swaps: map[string]string{}}
	maps.Copy(how.Carried, o.trial.Carried)
	maps.Copy(how.Swaps, o.trial.Swaps)
	for call, result := range o.Results {
		if was, ok := resultOf(call, result, old); ok {
			how.Carried[call], _ = json.Marshal(was) // a text, a number or a certificate
			continue
		}
		// The release shows only what became of this result, such as its hash. The result stays, and that is swapped.
		for text, root := range o.Derived {
			if text != root && old[text] != "" && root == textOf(result) && isRandom(call) {
				how.Carried[call], how.Swaps[text] = result, old[text]
			}
		}
	}
	return how
}

func functionOf(call string) string {
	words := strings.Fields(call)
	return words[len(words)-2]
}

// isRandom reports whether a call's result says nothing of its arguments but their length.
func isRandom(call string) bool {
	function := functionOf(call)
	return strings.HasPrefix(function, "rand") || function == "uuidv4" || function == "shuffle"
}

// resultOf returns what a call that now gave fresh gave in the release, unless that could hide an edit.
func resultOf(call string, fresh json.RawMessage, old found) (any, bool) {
	if text := textOf(fresh); text != "" {
		return old[text], old[text] != "" && functionOf(call) != "encryptAES"
	}
	if number, err := strconv.Atoi(old[string(fresh)]); err == nil {
		return number, true
	}
	c := certificateOf(fresh)
	kept := certificate{cmp.Or(old[c.Cert], lost), cmp.Or(old[c.Key], lost)}
	if kept.Cert == lost {
		return kept, kept.Key != lost
	}
	was, is := parseCertificate(kept.Cert), parseCertificate(c.Cert)
	terms := func(c *x509.Certificate) string {
		return fmt.Sprint(c.Subject.CommonName, c.DNSNames, c.IPAddresses, c.NotAfter.Sub(c.NotBefore).Round(time.Hour))
	}
	return kept, was != nil && is != nil && terms(was) == terms(is) && !isExpiring(was, time.Now())
}

// fits reports whether a carried result could come of these arguments. A salted hash must be of the same password.
func fits(function string, arguments []any, result json.RawMessage) bool {
	hash := textOf(result)
	switch function {
	case "randInt":
		number, _ := strconv.Atoi(string(result))
		return arguments[0].(int) <= number && number < arguments[1].(int)
	case "htpasswd":
		hash = strings.TrimPrefix(hash, fmt.Sprint(arguments[0], ":"))
		fallthrough
	case "bcrypt":
		return bcrypt.CompareHashAndPassword([]byte(hash), fmt.Append(nil, arguments[len(arguments)-1])) == nil
	}
	return true
}

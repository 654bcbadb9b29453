// Package marks names the labels and annotations that the built-in stages put on
// objects or read from them, and computes their values.
package marks

import (
	"crypto/md5" //nolint:gosec // kapp's association label is an MD5; it protects nothing.
	"encoding/hex"
	"strconv"
	"strings"

	"davit.dev/davit/pipeline"
)

// Labels.
const (
	App         = "kapp.k14s.io/app"
	Association = "kapp.k14s.io/association"
)

// Annotations that are written.
const (
	Identity     = "kapp.k14s.io/identity"
	Original     = "kapp.k14s.io/original"
	OriginalHash = Original + "-diff-md5"
	LastRenewed  = "kapp.k14s.io/last-renewed-time"
	Fingerprint  = "davit.dev/fingerprint"
	// VersionStamp holds the key of the annotation that has the app version, so
	// that a later deploy can tell that annotation from the manifest's own.
	VersionStamp = "davit.dev/app-version-annotation"
)

// KappHistory lists the annotations in which kapp stores what it last applied.
var KappHistory = []string{Original, OriginalHash, Original + "-diff", Original + "-diff-full"}

// Annotations that users set.
const (
	CreateStrategy = "kapp.k14s.io/create-strategy"
	UpdateStrategy = "kapp.k14s.io/update-strategy"
	DeleteStrategy = "kapp.k14s.io/delete-strategy"
	Versioned      = "kapp.k14s.io/versioned"
	KeepOriginal   = "kapp.k14s.io/versioned-keep-original"
	NumVersions    = "kapp.k14s.io/num-versions"
	ExplicitRef    = "kapp.k14s.io/versioned-explicit-ref"
	Nonce          = "kapp.k14s.io/nonce"
	RenewDuration  = "kapp.k14s.io/renew-duration"
	Exists         = "kapp.k14s.io/exists"
	Noop           = "kapp.k14s.io/noop"
	ChangeGroup    = "kapp.k14s.io/change-group"
	ChangeRule     = "kapp.k14s.io/change-rule"
	DisableWait    = "kapp.k14s.io/disable-wait"
)

// FieldManager is the manager of all that davit writes. It is kapp's, so that
// field ownership carries over in both directions.
const FieldManager = "kapp"

// Annotation returns the path of an object's annotation.
func Annotation(key string) pipeline.Path { return pipeline.Path{"metadata", "annotations", key} }

// HasKey reports whether key is the annotation base, alone or with a suffix.
func HasKey(key, base string) bool {
	rest, ok := strings.CutPrefix(key, base)
	return ok && (rest == "" || rest[0] == '.')
}

// IsTerminating reports whether the server has marked obj as being deleted.
func IsTerminating(obj *pipeline.Object) bool { return obj.Text("metadata", "deletionTimestamp") != "" }

// AssociationOf returns the association label of the object with that plain name.
func AssociationOf(id pipeline.ID) string {
	sum := md5.Sum([]byte(id.Key())) //nolint:gosec // See the import.
	return "v1." + hex.EncodeToString(sum[:])
}

// IdentityOf returns the identity annotation of an object under its final name.
func IdentityOf(obj *pipeline.Object) string {
	return "v1;" + obj.ID().Key() + ";" + obj.APIVersion()
}

// VersionID returns the ID of one version of a versioned object.
func VersionID(plain pipeline.ID, number int) pipeline.ID {
	plain.Name += "-ver-" + strconv.Itoa(number)
	return plain
}

// VersionOf tells whether obj is a numbered version, and of which object.
func VersionOf(obj *pipeline.Object) (plain pipeline.ID, number int, ok bool) {
	plain = obj.ID()
	at := strings.LastIndex(plain.Name, "-ver-")
	if at < 0 || !obj.HasAnnotation(Versioned) {
		return plain, 0, false
	}
	number, err := strconv.Atoi(plain.Name[at+len("-ver-"):])
	// A kept original may be called x-ver-2 itself; its association tells.
	if association, _ := obj.Label(Association); err != nil || number < 1 || association == AssociationOf(plain) {
		return plain, 0, false
	}
	plain.Name = plain.Name[:at]
	return plain, number, true
}

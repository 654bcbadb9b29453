package marks

import (
	"regexp"
	"strconv"
	"strings"

	"davit.dev/davit/pipeline"
)

// versionInfix stands between a versioned object's plain name and its number.
const versionInfix = "-ver-"

var versionName = regexp.MustCompile(`[\w.:-]+` + versionInfix + `\d+`)

// VersionID returns the ID of one version of a versioned object.
func VersionID(plain pipeline.ID, number int) pipeline.ID {
	plain.Name += versionInfix + strconv.Itoa(number)
	return plain
}

// SplitVersion reads a name of the form NAME-ver-N. Any other comes back whole.
// Where there is an object to ask, use [VersionOf].
func SplitVersion(name string) (plain string, number int, ok bool) {
	at := strings.LastIndex(name, versionInfix)
	if at < 0 {
		return name, 0, false
	}
	parsed, err := strconv.ParseUint(name[at+len(versionInfix):], 10, strconv.IntSize-1)
	if err != nil || parsed == 0 {
		return name, 0, false
	}
	return name[:at], int(parsed), true
}

// VersionOf tells whether obj is a numbered version, and of which object.
func VersionOf(obj *pipeline.Object) (plain pipeline.ID, number int, ok bool) {
	plain = obj.ID()
	if !obj.HasAnnotation(Versioned) {
		return plain, 0, false
	}
	// A kept original may be called x-ver-2 itself; its association tells.
	if association, _ := obj.Label(Association); association == AssociationOf(plain) {
		return plain, 0, false
	}
	plain.Name, number, ok = SplitVersion(plain.Name)
	return plain, number, ok
}

// ManifestID returns the ID that obj has in the manifests: that of a version
// lacks the number.
func ManifestID(obj *pipeline.Object) pipeline.ID {
	plain, _, _ := VersionOf(obj)
	return plain
}

// VersionsNamedBy returns all that looks like the name of a version in an object, which may be nil.
func VersionsNamedBy(obj *pipeline.Object) (names []string) {
	for key, value := range obj.Map() {
		if key != "metadata" && key != "status" {
			names = appendVersionNames(names, value)
		}
	}
	for key, value := range obj.Map("metadata", "annotations") {
		if HasKey(key, ExplicitRef) {
			names = appendVersionNames(names, value)
		}
	}
	return names
}

func appendVersionNames(names []string, node any) []string {
	switch node := node.(type) {
	case map[string]any:
		for _, value := range node {
			names = appendVersionNames(names, value)
		}
	case []any:
		for _, value := range node {
			names = appendVersionNames(names, value)
		}
	case string:
		if strings.Contains(node, versionInfix) {
			return append(names, versionName.FindAllString(node, -1)...)
		}
	}
	return names
}

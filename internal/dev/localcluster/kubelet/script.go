package kubelet

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A script is the text of a container that chooses what it plays.
type script string

var (
	exitWords  = regexp.MustCompile(`\bexit (\d{1,3})\b`)
	sleepWords = regexp.MustCompile(`\bsleep (\d{1,6}(?:\.\d+)?)\b`)
	echoWords  = regexp.MustCompile(`\becho ([^;&\n]*)`)
)

func scriptOf(c corev1.Container) script {
	return script(strings.Join(slices.Concat([]string{c.Image}, c.Command, c.Args), " "))
}

func (s script) says(word string) bool { return strings.Contains(string(s), word) }

func says(pod *corev1.Pod, word string) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return scriptOf(c).says(word) })
}

func (s script) exitCode() int32 {
	if match := exitWords.FindStringSubmatch(string(s)); match != nil {
		code, _ := strconv.ParseInt(match[1], 10, 32)
		return int32(code)
	}
	if s.says("crash-loop") {
		return 1
	}
	return 0
}

func (s script) duration() time.Duration {
	match := sleepWords.FindStringSubmatch(string(s))
	if match == nil {
		return 0
	}
	d, _ := time.ParseDuration(match[1] + "s")
	return d
}

// logLines returns what the container has printed.
func (s script) logLines(container string) []string {
	var lines []string
	for _, match := range echoWords.FindAllStringSubmatch(string(s), -1) {
		lines = append(lines, strings.Trim(match[1], ` "'`))
	}
	if len(lines) > 0 {
		return lines
	}
	lines = []string{container + " started"}
	if code := s.exitCode(); code != 0 {
		lines = append(lines, container+" failed with exit code "+strconv.Itoa(int(code)))
	}
	return lines
}

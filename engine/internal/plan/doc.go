// Package plan works out what an operation would do to an app, and writes nothing.
//
// Every operation takes the one sequence of steps in sequence.go. What differs
// between them is an [Operation]: a type in a file of its own. A rule that drops a
// delete from a plan is in spare.go, and one that refuses a plan is in guards.go.
package plan

// Package generated keeps the passwords, keys and certificates that a chart's templates make from changing unasked.
//
// A draw is one call of a function that returns something else each time. Which call made a value says little,
// since loops shift and templates are renamed. So a value is known by where it lands, and [Settle] works in steps:
//
//  1. Render with fresh draws, and see where each lands (landing.go).
//  2. Read what is in that place now, else in the Helm release, else in a kept revision (past.go, readback.go).
//  3. Render again with that (settle.go).
//  4. Refuse to let a draw that is still fresh overwrite a live value (guard.go), or take its part (renamed.go).
//
// Within one field, a place is a key if the field is YAML or JSON, and else the words before the value. An entry of a
// list goes by a key that names it, such as "username", and else by all its other fields. A value made of "now" counts
// as a draw if it is named like a password, or is in a Secret and does not read as a time.
//
// A hash or a certificate that an app or a person has set stays while the chart asks for the same one as before.
//
// A revision's [Memory] is needed only for what the cluster does not show, such as a CA's key. It also lets an
// unchanged chart be rendered once: the last render is replayed, and stands if the cluster agrees with it.
//
// A rollback has no chart to render. [Restore] reads back in the same way, and edits the revision (restore.go).
//
// The [Generator] runs where the templates do. All else decides from objects alone, and knows nothing of Helm.
package generated

// Package diff decides what has to be done to each object.
//
// The server says what would change: a write is dry-run and the reply compared
// with the live object, so defaults and admission cancel out. Two shortcuts stand
// beside that. An object that is provably as it was written needs no request
// (unchanged.go), and where the server cannot answer, the comparison is made
// locally and marked approximate (local.go).
//
// One reply is not always the truth:
//
//   - If every difference is the server's own, the write is dry-run again, and once more a second later. A field that
//     differs between the replies, such as a webhook's timestamp, causes no update (volatile.go).
//   - If the manifest has changed, and values that nobody wrote would be kept, the live object is dry-run without them.
//     Those that come back are derived from other fields, so the update leaves them to the server (derived.go).
//   - If the plan changes the object's CRD or creates its Namespace, the comparison is local. Typos are still caught,
//     against the new CRD or in a namespace that exists (typos.go).
//   - A refusal that the plan may lift is asked again in the object's turn, for up to 10 seconds, since such changes
//     take a moment to act (excuse.go).
//   - A replace has its create dry-run too. The old object goes only if all that stands in the way is its own name, its
//     ports and addresses, or its share of a quota; and not if the new one alone is too large to store (replace.go).
//
// A local comparison shows a default that it does not know as a removal.
package diff

package report

// ResultEntry is how far a change got.
type ResultEntry struct {
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
}

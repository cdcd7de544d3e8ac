package dialect

// Requirement is one thing that capturing a server's changes needs.
type Requirement struct {
	What string `json:"what"`
	Met  bool   `json:"met"`
	// Fix says how to meet it.
	Fix string `json:"fix,omitempty"`
}

package dialect

// Engine is what a dialect's package declares, and package open lists.
type Engine struct {
	// Schemes are those of its URLs, in lower case. The first is Syntax.Engine.
	Schemes []string
	// Form shows people how a URL is written.
	Form string
	// Open does not connect.
	Open func(url string, options Options) (Database, error)
	// Check checks the form of a URL. It is nil where Open reads no file, and so is the check.
	Check func(url string) error
	// Harmless are the parameters of a URL that hold no secret, in lower case. Some name a file that does.
	Harmless []string
	// Untried names the product if no test has met one.
	Untried string
	// Syntax and Designer spell SQL with no database at hand.
	Syntax   Syntax
	Designer Designer
}

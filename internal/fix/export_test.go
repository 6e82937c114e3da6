package fix

import "time"

var SearchTimeout = &searchTimeout

// No result of a test may depend on the speed of the machine.
func init() { searchTimeout = time.Hour }

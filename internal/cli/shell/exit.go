package shell

import "strconv"

// Exit is the error of a command that ends with this status, and has nothing more to say.
type Exit int

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

package member

// PinCodes lets a test show a phone a request under a code of the test's choice, which would else take 2^40 hashes.
var PinCodes = (*Member).pinCodes

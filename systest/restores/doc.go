// Package restores tests backups, and what devices do after an operator is restored or says that it was.
package restores

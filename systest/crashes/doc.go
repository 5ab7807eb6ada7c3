// Package crashes tests what outlasts killed processes, full disks and copied state folders.
package crashes

// Package alloctest guards the hot paths by counting their allocations, which unlike
// time is the same on every machine. It has no code of its own.
package alloctest

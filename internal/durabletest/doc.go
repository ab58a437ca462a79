// Package durabletest has the tests of durable runs, which span mesh, harness, agent,
// the client and the store. It has no code of its own.
//
// Child processes are killed at a seeded sample of the journal's boundaries. With
// AGENTMESH_TEST_ALL_BOUNDARIES=1 they are killed at every one.
package durabletest

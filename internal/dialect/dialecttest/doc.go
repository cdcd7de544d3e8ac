// Package dialecttest is the conformance suite that every dialect must pass. It
// runs on each of dbtest.Engines. What differs between engines is data, in a
// file for each.
package dialecttest

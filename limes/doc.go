// Package limes holds what Slotkeeper and Limes say to each other: the wire
// types of LIQUID, through which Limes calls us, and a client for the lists
// of Limes' v1 API.
//
// Limes fails a call when the answer has a field it does not know, so the
// answer types must not grow fields of our own. Requests are the reverse: a
// newer Limes may add fields, so decode them leniently.
package limes

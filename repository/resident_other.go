//go:build !linux

package repository

// Outside Linux, mapped pages stay resident until the system wants them back.

func unmapValueLogs(string) {}

func pageOutTables(string) {}

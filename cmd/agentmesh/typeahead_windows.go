package main

import "golang.org/x/sys/windows"

// dropTypedAhead discards the keys that wait in a terminal.
func dropTypedAhead(terminal uintptr) { _ = windows.FlushConsoleInputBuffer(windows.Handle(terminal)) }

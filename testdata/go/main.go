// Prints the return addresses on its own stack.
package main

import (
	"runtime"
	"unsafe"
)

var pcs [8]uintptr

// Through a variable, it is not inlined.
var callers = runtime.Callers

//go:noinline
func pay(count int) int {
	return callers(1, pcs[:]) + count // @pay
}

func check(count int) int {
	return pay(count) * 3 // @check
}

func total(count int) int {
	return check(count) + 1 // @total
}

//go:noinline
func order(count int) int {
	return total(count) + 2 // @order
}

func main() {
	order(0) // @main
	println("Backtrace:")
	// Entries 2 and 3 stand for the inlined calls, and are no return addresses.
	for _, index := range []int{0, 1, 4, 5} {
		println("  called from", *(*unsafe.Pointer)(unsafe.Pointer(&pcs[index])))
	}
}

// cgo builds the C files beside it into the program.
package main

// void enter(void);
import "C"

func main() {
	C.enter()
}

package main

func main() {
	var price *int
	*price = 1 // @go_panics
}

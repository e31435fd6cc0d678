package main

import "os"

type Cart struct{ prices []int }

func (cart *Cart) Price(place int) int {
	if place > 2 {
		panic("sold out") // @go_panics
	}
	return cart.prices[place] // @go_indexes
}

type Shelf struct{ prices []int }

func (shelf *Shelf) Price(place int) int {
	return shelf.prices[place] // @go_shelf
}

func main() {
	if len(os.Args) == 1 {
		new(Shelf).Price(1)
	}
	new(Cart).Price(len(os.Args))
}

package main

var sum uint64

func mix(i uint64) uint64 {
	return i*i ^ sum>>3 // in_mix
}

func step(i uint64) {
	sum += mix(i) // in_step
}

//go:noinline
func leaf(n uint64) {
	for i := uint64(0); i < n; i++ {
		step(i) // in_leaf
	}
}

//go:noinline
func middle(n uint64) uint64 {
	var padding [40]uint64
	padding[n%40] = n
	leaf(n)
	return padding[sum%40]
}

func main() {
	sum += middle(100000000)
}

package main

import (
	"fmt"
	"slices"
	"time"
)

func transfer(producers, each uint64) (sum uint64) {
	items := make(chan uint64, 1024)
	for range producers {
		go func() {
			for i := range each {
				items <- i
			}
		}()
	}
	for range producers * each {
		sum += <-items
	}
	return sum
}

func work(i uint64, rounds int) uint64 {
	hash := i + 1
	for range rounds {
		hash = (hash ^ hash>>29) * 0xBF58476D1CE4E5B9
	}
	return hash
}

// Items are dealt to the two workers in turn and collected in turn, which keeps the order.
func parmap(items uint64, rounds int) (mix uint64) {
	var in, out [2]chan uint64
	for w := range in {
		in[w], out[w] = make(chan uint64, 256), make(chan uint64, 256)
		go func() {
			for i := range in[w] {
				out[w] <- work(i, rounds)
			}
		}()
	}
	go func() {
		for i := range items {
			in[i%2] <- i
		}
		close(in[0])
		close(in[1])
	}()
	for i := range items {
		mix = 31*mix + <-out[i%2]
	}
	return mix
}

const trickled = 2000

// Both goroutines call place first. Unless it locks them to threads, they may share one.
func trickle(place func()) uint64 {
	stamps := make(chan time.Time, 1024)
	go func() {
		place()
		for range trickled {
			time.Sleep(time.Millisecond)
			stamps <- time.Now()
		}
		close(stamps)
	}()
	place()
	delays := make([]time.Duration, 0, trickled)
	for sent := range stamps {
		delays = append(delays, time.Since(sent))
	}
	slices.Sort(delays)
	notes = fmt.Sprintf(" p99=%d", delays[len(delays)*99/100])
	return uint64(len(delays))
}

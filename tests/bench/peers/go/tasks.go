package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

func pingpong() (ball uint64) {
	there, back := make(chan uint64), make(chan uint64)
	go func() {
		for ball := range there {
			back <- ball + 1
		}
	}()
	for range 2 * million {
		there <- ball
		ball = <-back
	}
	close(there)
	return ball
}

func spawn() (sum uint64) {
	var results [100]uint64
	var running sync.WaitGroup
	for first := 0; first < million; first += len(results) {
		running.Add(len(results))
		for i := range results {
			number := uint64(first + i)
			go func() {
				results[i] = number
				running.Done()
			}()
		}
		running.Wait()
		for _, result := range results {
			sum += result
		}
	}
	return sum
}

func residentBytes() int {
	statm, err := os.ReadFile("/proc/self/statm")
	check(err)
	var size, resident int
	_, err = fmt.Sscan(string(statm), &size, &resident)
	check(err)
	return resident * os.Getpagesize()
}

func parked() {
	const count = 100_000
	before, never := residentBytes(), make(chan int)
	var starting sync.WaitGroup
	starting.Add(count)
	for range count {
		go func() {
			starting.Done()
			<-never
		}()
	}
	starting.Wait()
	fmt.Println(name, (residentBytes()-before)/count, runtime.NumGoroutine()-1)
}

// One timer is used again and again, which is cheaper than a context for each operation.
func timeout() (sum uint64) {
	timer := time.AfterFunc(time.Second, func() { panic("expired") })
	for i := range uint64(million) {
		timer.Reset(time.Second)
		runtime.Gosched()
		timer.Stop()
		sum += i
	}
	return sum
}

type resource struct {
	uses uint64
	_    [120]byte // keeps each on cache lines of its own
}

func pool(users, each int) (uses uint64) {
	idle := make(chan *resource, 8)
	for range cap(idle) {
		idle <- new(resource)
	}
	var running sync.WaitGroup
	running.Add(users)
	for range users {
		go func() {
			for range each {
				borrowed := <-idle
				borrowed.uses++
				if users > 1 {
					runtime.Gosched()
				}
				idle <- borrowed
			}
			running.Done()
		}()
	}
	running.Wait()
	for range cap(idle) {
		uses += (<-idle).uses
	}
	return uses
}

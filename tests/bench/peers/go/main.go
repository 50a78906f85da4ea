// Goroutines, channels and bufio. ../../README.md gives the protocol.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const million = 1_000_000

var name = strings.Join(os.Args[1:], " ")

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Further fields for the line of the run in progress.
var notes string

func measure(threads int, operations float64, run func() uint64) {
	runs, err := strconv.Atoi(os.Getenv("REPS"))
	if err != nil {
		runs = 5
	}
	runtime.GOMAXPROCS(threads)
	for first := time.Now(); runs > 0 && time.Since(first) < time.Second; runs-- {
		began, cpuBegan := time.Now(), cpuTime()
		checksum := run()
		took, cpu := float64(time.Since(began)), float64(cpuTime()-cpuBegan)
		fmt.Printf("%s %.3f %d cpu=%.3f%s\n", name, took/operations, checksum, cpu/operations, notes)
	}
}

func main() {
	switch name {
	case "boundary go":
		measure(2, 10*million, func() uint64 { return transfer(1, 10*million) })
	case "fanin go":
		measure(2, 4*million, func() uint64 { return transfer(4, million) })
	case "parmap-fine go":
		measure(2, million, func() uint64 { return parmap(million, 112) })
	case "parmap-coarse go":
		measure(2, 20_000, func() uint64 { return parmap(20_000, 9000) })
	case "trickle go":
		measure(2, trickled, func() uint64 { return trickle(func() {}) })
	case "trickle go-locked":
		measure(2, trickled, func() uint64 { return trickle(runtime.LockOSThread) })
	case "pingpong go":
		measure(1, 2*million, pingpong)
	case "spawn go":
		measure(1, million, spawn)
	case "parked go":
		parked()
	case "timeout go":
		measure(1, million, timeout)
	case "pool go-chan":
		measure(1, 2*million, func() uint64 { return pool(1, 2*million) })
	case "pool64 go-chan":
		measure(2, 640_000, func() uint64 { return pool(64, 10_000) })
	case "lines go-bufio":
		measure(2, 3*million, lines)
	case "wordfreq go-bufio":
		measure(2, 3*million, wordfreq)
	default:
		fmt.Fprintln(os.Stderr, "no such workload and variant")
		os.Exit(2)
	}
}

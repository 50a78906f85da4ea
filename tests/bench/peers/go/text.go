package main

import (
	"bufio"
	"bytes"
	"os"
	"slices"
)

func eachLine(visit func(line []byte)) {
	file, err := os.Open(os.Getenv("TEXT"))
	check(err)
	defer file.Close()
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 1<<17), 1<<17)
	for scanner.Scan() {
		visit(scanner.Bytes())
	}
	check(scanner.Err())
}

func lines() (count uint64) {
	word := []byte("stream")
	eachLine(func(line []byte) {
		if bytes.Contains(line, word) {
			count++
		}
	})
	return count
}

func wordfreq() (checksum uint64) {
	// Pointers, since a look-up by string(word) does not copy the word and a store does.
	counts := map[string]*int{}
	eachLine(func(line []byte) {
		for len(line) > 0 {
			var word []byte
			word, line, _ = bytes.Cut(line, []byte{' '})
			count := counts[string(word)]
			if count == nil {
				count = new(int)
				counts[string(word)] = count
			}
			*count++
		}
	})
	var sorted []int
	for _, count := range counts {
		sorted = append(sorted, *count)
	}
	slices.Sort(sorted)
	for rank := 1; rank <= 10; rank++ {
		checksum += uint64(rank * sorted[len(sorted)-rank])
	}
	return checksum
}

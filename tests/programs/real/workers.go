// Go stops a busy goroutine with SIGURG, the sampler's signal, and hangs if one of them is lost.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"time"
)

var sink uint64

//go:noinline
func spin() {
	for {
		sink++
	}
}

func fault(pointer *int) (value int) {
	defer func() { fmt.Println(recover()) }()
	return *pointer
}

func main() {
	_, err := user.LookupId("0") // through libc, where cgo is on
	fmt.Println(err, fault(nil), exec.Command("sh", "-c", "exit 4").Run())
	go spin()
	time.Sleep(500 * time.Millisecond) // the loop below leaves spin little time to be sampled in
	runtime.GC()
	var statistics runtime.MemStats
	// Go ends with a bare system call, so only what was flushed by then is in the trace.
	for end := time.Now().Add(2500 * time.Millisecond); time.Now().Before(end); {
		runtime.ReadMemStats(&statistics) // stops the world, and costs little else
	}
	os.Exit(3)
}

package etcdconf

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/store"
)

// The unit of times in /proc, on every architecture that etcd runs on (USER_HZ).
const clockTick = time.Second / 100

// FromProcess reads the flags and environment of a running etcd from Linux's /proc, and sees files as
// that process does, in a container too.
func FromProcess(pid int) (*Config, error) {
	dir := fmt.Sprintf("/proc/%d", pid)
	args, err := readStrings(dir + "/cmdline")
	if err != nil {
		return nil, fault.Errorf("cannot read process %d: %w", pid, err).Hint("on Linux, pidof etcd prints the id; elsewhere use --config")
	}
	if !strings.HasPrefix(filepath.Base(args[0]), "etcd") {
		return nil, fault.Errorf("process %d is %q, not etcd", pid, args[0]).Hint("pidof etcd prints the id")
	}
	environ, err := readStrings(dir + "/environ")
	if err != nil {
		return nil, fault.Errorf("cannot read the environment of process %d: %w", pid, err).Hint("run this as root, or as etcd's user")
	}
	c := newConfig(fmt.Sprintf("process %d", pid), "")
	if !sameLink(dir+"/ns/mnt", "/proc/self/ns/mnt") || !store.SameFile(dir+"/root", "/") {
		c.root = dir + "/root"
	}
	c.workDir, _ = os.Readlink(dir + "/cwd")
	c.Started, c.Version = startTime(dir), builtVersion(dir+"/exe")
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		c.environ[name] = Setting{Value: value, File: "the environment of " + c.Source}
	}
	var words []word
	for _, arg := range args[1:] {
		words = append(words, word{text: arg, file: "the flags of " + c.Source})
	}
	c.applyFlags(words)
	return c.finish()
}

func readStrings(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}

func sameLink(a, b string) bool {
	targetA, _ := os.Readlink(a)
	targetB, _ := os.Readlink(b)
	return targetA == targetB
}

// startTime is up to a second early, or zero when /proc does not tell.
func startTime(dir string) time.Time {
	process, _ := os.ReadFile(dir + "/stat")
	system, _ := os.ReadFile("/proc/stat")
	// Field 22 of proc_pid_stat(5). The second, the program's name, may hold anything.
	fields := strings.Fields(string(process[strings.LastIndexByte(string(process), ')')+1:]))
	_, after, _ := strings.Cut(string(system), "\nbtime ")
	seconds, _, _ := strings.Cut(after, "\n")
	boot, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil || len(fields) < 20 {
		return time.Time{}
	}
	ticks, err := strconv.ParseInt(fields[19], 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(boot, 0).Add(time.Duration(ticks) * clockTick)
}

// builtVersion reads the version from the program's file, without running it.
func builtVersion(program string) Version {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return Version{}
	}
	for _, module := range info.Deps {
		if version, ok := ParseVersion(module.Version); ok && module.Path == "go.etcd.io/etcd/api/v3" {
			return version
		}
	}
	if info.Path == "go.etcd.io/etcd" { // the path of 3.4; later releases are in /v3 modules
		return Version{3, 4}
	}
	return Version{}
}

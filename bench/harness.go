package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
)

// bench keeps the first error, after which it runs and prints nothing.
type bench struct {
	ctx     context.Context
	work    string
	sanmint string
	err     error
}

type measurement struct {
	time   time.Duration
	peakMB int64
	output []byte
}

func (b *bench) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *bench) print(format string, args ...any) {
	if b.err == nil {
		fmt.Fprintf(os.Stdout, format+"\n", args...)
	}
}

func (b *bench) peer(name string) string {
	path, found := testkit.Find(name)
	if !found {
		b.fail(fmt.Errorf("%s is not installed; .ci/install gets it", name))
	}
	return path
}

func (b *bench) exec(dir string, args ...string) measurement {
	if b.err != nil {
		return measurement{}
	}
	cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SANMINT_RESOLVE=off")
	start := time.Now()
	output, err := cmd.CombinedOutput()
	elapsed := time.Since(start)
	if err != nil {
		b.fail(fmt.Errorf("%q: %w\n%.2000s", args, err, output))
		return measurement{}
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	if runtime.GOOS == "darwin" {
		peak >>= 10 // bytes there, kilobytes on Linux
	}
	return measurement{elapsed, peak, output}
}

// ours runs one sanmint command line, whose words hold no spaces.
func (b *bench) ours(dir, line string) measurement {
	return b.exec(dir, append([]string{b.sanmint}, strings.Fields(line)...)...)
}

// site returns a new directory with hosts.ini, whose hosts h0, h1, … are all in the group etcd.
// It flushes earlier writes, so that no run pays for the one before.
func (b *bench) site(hosts int) string {
	dir, err := os.MkdirTemp(b.work, "")
	b.fail(err)
	text := bytes.NewBufferString("[etcd]\n")
	for i := range hosts {
		address := addressOf(i)
		fmt.Fprintf(text, "h%d ip=%s access_ip=ip-%s.eu-west-1.compute.internal\n", i, address, strings.ReplaceAll(address, ".", "-"))
	}
	b.write(dir, "hosts.ini", text.String())
	syscall.Sync() //nolint:errcheck,nolintlint // it returns an error on macOS only
	return dir
}

func addressOf(host int) string { return fmt.Sprintf("10.%d.%d.%d", host>>16, host>>8&255, host&255) }

func (b *bench) write(dir, name, text string) {
	b.fail(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

// verify checks that dir has, for each host, a pair that a TLS client would accept for its address.
func (b *bench) verify(dir, prefix string, hosts int) {
	ca, err := os.ReadFile(filepath.Join(dir, "ca.pem"))
	b.fail(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	for i := 0; i < hosts && b.err == nil; i++ {
		stem := filepath.Join(dir, fmt.Sprintf("%sh%d", prefix, i))
		pair, err := tls.LoadX509KeyPair(stem+".pem", stem+"-key.pem")
		if err == nil {
			_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: addressOf(i)})
		}
		b.fail(err)
	}
}

// compare takes the contenders in turn, for several rounds, and returns each one's times.
func compare(rounds int, contenders ...func() time.Duration) [][]time.Duration {
	times := make([][]time.Duration, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			times[i] = append(times[i], contender())
		}
	}
	return times
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func mean(times []time.Duration) (sum time.Duration) {
	for _, t := range times {
		sum += t
	}
	return sum / time.Duration(len(times))
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// ratio prints how many times faster ours is, beside the goal.
func (b *bench) ratio(work string, ours, theirs time.Duration, goal float64) {
	ratio, verdict := theirs.Seconds()/ours.Seconds(), "met"
	if ratio < goal {
		verdict = "MISSED"
	}
	b.print("%-58s %11s against %11s  %6.2fx  goal %.2fx, %s", work, ms(ours), ms(theirs), ratio, goal, verdict)
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func rerun(b *bench) {
	const hosts = 10_000
	var dir string
	again := func(line string) func() time.Duration { return func() time.Duration { return b.ours(dir, line).time } }
	first := func() time.Duration {
		dir = b.site(hosts)
		return again(issueHosts)()
	}
	times := compare(3, first, again(issueHosts), again("check -d pki"), again("check -i hosts.ini -d pki --profile hosts"))
	b.verify(filepath.Join(dir, "pki"), "", hosts)
	for i, work := range []string{"a rerun", "check", "check -i"} {
		b.ratio(work+" on 10,000 leaves, against the first run", median(times[i+1]), median(times[0]), 1)
	}
}

func scale(b *bench) {
	const goalMB = 300
	for _, profile := range []struct{ name, prefix string }{{"hosts", ""}, {"etcd", "member-"}} {
		var peak int64
		run := func(hosts int) func() time.Duration {
			return func() time.Duration {
				dir := b.site(hosts)
				line := "issue -i hosts.ini -d pki --profile " + profile.name
				first := b.ours(dir, line)
				peak = max(peak, first.peakMB, b.ours(dir, line).peakMB)
				b.verify(filepath.Join(dir, "pki"), profile.prefix, hosts)
				return first.time
			}
		}
		times := compare(3, run(5_000), run(50_000))
		b.ratio("50,000 hosts against 12 times 5,000, profile "+profile.name, median(times[1]), 12*median(times[0]), 1)
		b.print("%-58s %8d MB, goal under %d MB", "peak memory of a first run or a rerun", peak, goalMB)
	}
}

// commands times every other command on a small and a large inventory. Each builds on the ones before it.
func commands(b *bench) {
	lines := []string{
		"sans -i hosts.ini", "conf -i hosts.ini -o openssl.conf", "repair --check openssl.conf",
		"req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout k.pem -out r.csr -subj /CN=x -config openssl.conf",
		"csr -i hosts.ini -d pki", "sign -i hosts.ini -d pki", "plan -i hosts.ini -d pki", "issue -i hosts.ini -d pki -l h1 --rekey",
		"issue one.example -d pki", "check -d pki", "renew -d pki member-h1", "renew -d pki", "export -d pki admin-h1 --format pem-bundle",
		"revoke -d pki h2", "ca rotate start -d pki", "ca rotate switch -d pki", "ca rotate finish -d pki",
		"issue -i hosts.ini -i nodes.ini -d k8s --profile kubernetes", "plan -i hosts.ini -i nodes.ini -d k8s --profile kubernetes",
	}
	sizes := []int{3, 2_000}
	times := make([][]string, len(lines))
	for _, hosts := range sizes {
		dir := b.site(hosts)
		b.write(dir, "nodes.ini", fmt.Sprintf("[kube_control_plane]\nh[0:2]\n[kube_node]\nh[0:%d]\n", hosts-1))
		for i, line := range lines {
			times[i] = append(times[i], fmt.Sprintf("%11s", ms(b.ours(dir, line).time)))
		}
		b.fail(os.RemoveAll(dir))
	}
	b.print("%-62s %11s %11s", "", "3 hosts", "2,000 hosts")
	for i, line := range lines {
		b.print("%-62.62s %s", line, strings.Join(times[i], " "))
	}
}

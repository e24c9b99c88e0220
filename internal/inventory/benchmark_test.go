package inventory_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/testkit"
)

// writeLarge writes an inventory of hosts with three addresses each, in groups of a hundred.
func writeLarge(b *testing.B, format string, hosts int) string {
	b.Helper()
	groups := map[string]map[string]map[string]any{}
	content := repeated(hosts, func(i int) (text string) {
		group, host, ip := fmt.Sprint("rack", i/100), fmt.Sprint("node", i), fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255)
		if i%100 == 0 {
			groups[group] = map[string]map[string]any{"hosts": {}}
			text = map[string]string{"ini": "[" + group + "]\n", "yml": group + ":\n  hosts:\n"}[format]
		}
		groups[group]["hosts"][host] = map[string]string{"ansible_host": ip, "ip": ip, "access_ip": host + ".example.com"}
		if format == "ini" {
			return text + fmt.Sprintf("%s ansible_host=%s ip=%[2]s access_ip=%[1]s.example.com\n", host, ip)
		}
		return text + fmt.Sprintf("    %s:\n      ansible_host: %s\n      ip: %[2]s\n      access_ip: %[1]s.example.com\n", host, ip)
	})
	if format == "json" {
		encoded, err := json.MarshalIndent(groups, "", " ")
		testkit.Must(b, err)
		content = string(encoded)
	}
	dir := b.TempDir()
	testkit.WriteFile(b, dir, "group_vars/all.yml", "domain: example.com\nfqdn: '{{ inventory_hostname }}.{{ domain }}'\n")
	return testkit.WriteFile(b, dir, "hosts."+format, content)
}

func loadLarge(b *testing.B, path string) (*inventory.Inventory, time.Duration) {
	b.Helper()
	start := time.Now()
	inv, err := inventory.Load(b.Context(), inventory.Options{Sources: []string{path}})
	testkit.Must(b, err)
	return inv, time.Since(start)
}

func eachFormat(b *testing.B, run func(b *testing.B, format string)) {
	b.Helper()
	b.Helper()
	for _, format := range []string{"ini", "yml", "json"} {
		b.Run(format, func(b *testing.B) { run(b, format) })
	}
}

// BenchmarkAgainstAnsible loads 10,000 hosts, and compares that with one ansible-inventory --list of each version.
func BenchmarkAgainstAnsible(b *testing.B) {
	eachFormat(b, func(b *testing.B, format string) {
		b.Helper()
		path := writeLarge(b, format, 10_000)
		for b.Loop() {
			loadLarge(b, path)
		}
		ours := b.Elapsed().Seconds() / float64(b.N)
		for _, version := range testkit.AnsibleVersions {
			start := time.Now()
			testkit.Run(b, "", testkit.Ansible(b, version, "ansible-inventory"), "--list", "-i", path)
			b.ReportMetric(time.Since(start).Seconds()/ours, "x-faster-than-"+version)
		}
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkScaling compares 200,000 hosts with 20,000.
func BenchmarkScaling(b *testing.B) {
	eachFormat(b, func(b *testing.B, format string) {
		b.Helper()
		paths := []string{writeLarge(b, format, 20_000), writeLarge(b, format, 200_000)}
		var seconds, kept [2]float64
		for b.Loop() {
			for i, path := range paths {
				before := liveHeap()
				inv, took := loadLarge(b, path)
				seconds[i], kept[i] = seconds[i]+took.Seconds(), liveHeap()-before
				runtime.KeepAlive(inv)
			}
		}
		b.ReportMetric(seconds[1]/seconds[0], "x-time")
		b.ReportMetric(kept[1]/kept[0], "x-memory")
		b.ReportMetric(kept[1]/200_000, "B-kept/host")
	})
}

func BenchmarkLookup(b *testing.B) {
	inv, _ := loadLarge(b, writeLarge(b, "ini", 50_000))
	hosts := inv.Hosts()
	for _, variable := range []string{"unset", "ip", "fqdn"} {
		b.Run(variable, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := lookupError(inv, hosts[i%len(hosts)], variable); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

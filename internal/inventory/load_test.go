package inventory_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/testkit"
)

// loadFiles writes files as writeTree does, and loads the first.
func loadFiles(t *testing.T, files ...string) (*inventory.Inventory, error) {
	t.Helper()
	return inventory.Load(t.Context(), inventory.Options{Sources: []string{filepath.Join(writeTree(t, files...), files[0])}})
}

func mustLoad(t *testing.T, files ...string) *inventory.Inventory {
	t.Helper()
	inv, err := loadFiles(t, files...)
	testkit.Must(t, err)
	return inv
}

// wantValue checks a variable; nil means unset.
func wantValue(t *testing.T, inv *inventory.Inventory, host, variable string, want any) inventory.Value {
	t.Helper()
	value, set, err := inv.Lookup(host, variable)
	if err != nil || set != (want != nil) || !reflect.DeepEqual(value.Data, want) {
		t.Errorf("%s: %s is %#v (set %t, %v), want %#v", host, variable, value.Data, set, err, want)
	}
	return value
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	testkit.Contains(t, err.Error(), parts...)
}

func lookupError(inv *inventory.Inventory, host, variable string) error {
	_, _, err := inv.Lookup(host, variable)
	return err
}

func wantNames(t *testing.T, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func repeated(count int, line func(i int) string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(line(i))
	}
	return out.String()
}

func TestMalformedFilesAreRefusedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"h.ini", "a\nb ip = 1\n", "h.ini:2: expected key=value"},
		{"h.ini", "a ip=1 ; note\n", "start a comment with #"},
		{"h.ini", "a\r\n\r\nb x='1\r\n", "h.ini:3: a quotation mark is not closed"},
		{"h.ini", "a x=1 \\\n y=2\n", "h.ini:1: the line ends in a backslash"},
		{"h.ini", "[my group]\n", "h.ini:1: \"[my group]\" is not a section header"},
		{"h.ini", "[etcd\na\n", "h.ini:1: \"[etcd\" is not a section header"},
		{"h.ini", "[etcd] ; note\n", "is not a section header"},
		{"h.ini", "[etcd:var]\n", "h.ini:1: the section type \"var\" is unknown"},
		{"h.ini", "[etcd]\n[etdc:vars]\na=1\n", "h.ini:2: the group \"etdc\" is not declared"},
		{"h.ini", "[etcd:children]\nmasters\n", "h.ini:2: the group \"masters\" is not declared"},
		{"h.ini", "[etcd:children]\na ip=1\n", "h.ini:2: expected a group's name"},
		{"h.ini", "[all:vars]\nhost1\n", "h.ini:2: expected key=value"},
		{"h.ini", "[a]\n[a:vars]\nansible_group_priority=high\n", "h.ini:3: ansible_group_priority"},
		{"h.ini", "[etcd]\nall:\n", "h.ini:2: \"all:\" is not a host"},
		{"h.yml", "all:\n  vars:\n    a:\u00a01\n    b: 2\n", "line 3 has a no-break space"},
		{"h.ini", "a\nb name=caf\xe9\n", "h.ini:2: this line is not UTF-8"},
		{"h.ini", "h[3:1]\n", "runs backwards"},
		{"h.ini", "h[01:100]\n", "differ in length"},
		{"h.ini", "h[1-3]\n", "h.ini:1: the host \"h[1-3]\" has a malformed range"},
		{"h.ini", "[a:children]\nall\n", "h.ini:2: group \"all\" cannot be a child"},
		{"h.ini", "[all]\netcd\n[etcd]\n", "h.ini:2: the host \"etcd\" is in no group"},
		{"h.ini", "[a:children]\na\n", "h.ini:2: making \"a\" a child of \"a\" closes a cycle"},
		{"h.ini", "[a:children]\nb\n[b:children]\nc\n[c:children]\na\n", "closes a cycle"},
		{"h.yml", "all:\n\thosts:\n", "indent with spaces"},
		{"hosts", "all:\n  hosts:\n    a:\n   b:\n", "hosts:4: not valid YAML"},
		{"h.yml", "etcd:\n  hosts:\n    - a\n", "h.yml:2: hosts of group \"etcd\" is a list"},
		{"h.yml", "etcd:\n  hosts:\n    a\n    b\n", "h.yml:2: hosts of group \"etcd\" is a string"},
		{"h.yml", "etcd: [a, b]\n", "h.yml:1: \"etcd\" is not a group"},
		{"h.yml", "etcd:\n  host:\n    a:\n", "h.yml:2: \"host\" is not one of a group's keys"},
		{"h.yml", "etcd:\n  hosts:\n    a: 192.0.2.1\n", "h.yml:3: the variables of host \"a\" are a string"},
		{"h.yml", "etcd:\n  hosts:\n    2001:0:0:0:0:0:0:1:\n", "h.yml:3: Ansible's YAML does not take the host name"},
		{"h.yml", "all:\n  vars:\n    a: {{ b }}\n", "in quotes"},
		{"h.yml", "all:\n  vars:\n    a: !secret b\n", "h.yml:3: Ansible does not know the YAML tag"},
		{"h.yml", "a:\n---\nb:\n", "h.yml:2: a second YAML document"},
		{"h.yml", "a: &a\n  children:\n    b: *a\n", "h.yml:3: the alias"},
		{"h.yml", "host1 ip=1\n", "if this file is INI"},
		{"h.json", "{\"etcd\": {\n\"hosts\": [\"a\",\n", "h.json:3: not valid JSON"},
		{"h.json", "{\"etcd\": {\"hosts\": [\"a\",\n1]}}", "h.json:2: group \"etcd\": expected a name"},
		{"h.py", "#!/usr/bin/env python3\n", "chmod +x"},

		{"h.ini", "h[0:999999999]\n", "limit of 500000 hosts"},
		{"h.ini", "h[0:999][0:999][0:999]\n", "limit of 500000 hosts"},
		{"h.ini", "a[1:300000]\nb[1:300000]\n", "h.ini:2: there are more hosts than the limit"},
		{"h.ini", repeated(70, func(i int) string { return fmt.Sprintf("[g%d:children]\ng%d\n", i, i+1) }) + "[g70]\n", "limit of 64"},
		{"h.json", strings.Repeat("[", 500) + strings.Repeat("]", 500), "limit of 200"},
		{"h.yml", "a0: &a0 [x]\n" + repeated(40, func(i int) string { return fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i) }), "aliases expand"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := loadFiles(t, c.file, c.content)
			wantError(t, err, c.want)
		})
	}
	_, err := loadFiles(t, "hosts", "a\n", "group_vars/all", "ip=192.0.2.1\n")
	wantError(t, err, "group_vars/all:1: expected a mapping of variables")
}

func TestWhatAnsibleSkipsIsReported(t *testing.T) {
	inv := mustLoad(t, "h.yml", "x-base: &base {a: [1]}\nall:\n  note: text\n  hosts: {a: }\n  hosts: {b: *base}\n",
		"group_vars/all.yml", "v: 1\nAccess_IP: x\n", "group_vars/all.yaml", "v: 2\n")
	wantNames(t, inv.Hosts(), "b")
	wantValue(t, inv, "b", "v", int64(1))
	wantValue(t, inv, "b", "access_ip", nil)
	testkit.Contains(t, strings.Join(inv.Warnings(), "\n"),
		`h.yml:3: "note" is not one of`, `h.yml:5: the key "hosts" is repeated`, "all.yaml: as in Ansible, it is not read",
		"all.yml:2: Access_IP is not read as access_ip")
}

func TestValuesKeepTheirPlace(t *testing.T) {
	inv := mustLoad(t, "h.ini", "\n[etcd]\na ip=192.0.2.1 empty= off=no\n",
		"group_vars/etcd.yml", "# note\nsans:\n  - a.example\n  - [\"b.example, c.example\", ~, '']\n  - 7\nlb:\n  port: 1\n  address: x\nalias: '{{ lb }}'\nnothing:\n")
	testkit.Contains(t, inv.HostSource("a"), "h.ini:3")
	testkit.Contains(t, wantValue(t, inv, "a", "ip", "192.0.2.1").Source, "h.ini:3")
	testkit.Contains(t, wantValue(t, inv, "a", "lb.address", "x").Source, "group_vars/etcd.yml:8")
	wantValue(t, inv, "a", "alias.address", "x")
	wantValue(t, inv, "a", "inventory_hostname", "a")
	for _, unset := range []string{"empty", "nothing", "missing", "lb.missing", "ip.address", "alias.missing.deeper"} {
		wantValue(t, inv, "a", unset, nil)
	}
	sans, _, _ := inv.Lookup("a", "sans")
	items, err := sans.Items()
	testkit.Must(t, err)
	var got []string
	for _, item := range items {
		text, _ := item.Text()
		got = append(got, text+"@"+filepath.Base(item.Source))
	}
	wantNames(t, got, "a.example@etcd.yml:3 b.example@etcd.yml:4 c.example@etcd.yml:4 7@etcd.yml:5")
	_, err = sans.Text()
	wantError(t, err, "etcd.yml:2: a: sans is a list")
	_, err = sans.Bool()
	wantError(t, err, "sans is not a boolean")
	if on, err := wantValue(t, inv, "a", "off", "no").Bool(); on || err != nil {
		t.Errorf("no is %t, %v", on, err)
	}
}

func TestUnusableValuesFailOnlyWhenUsed(t *testing.T) {
	inv := mustLoad(t, "h.ini", "a ip=192.0.2.1\n[all:vars]\nnoted=example.com # the domain\n", "group_vars/all.yml", `
ip6: 2001:0:0:0:0:0:0:1
list:
  - fine
  - 2001:0:0:0:0:0:0:2
lb: {address: fine, since: 2020-01-01}
address: "{{ lb.address }}"
secret: "{{ lookup('env', 'HOME') }}"
indirect: "x{{ secret }}"
role: "{{ role_default.split(',') | first }}"
loop: "{{ loop }}"
d0: x
`+repeated(60, func(i int) string { return fmt.Sprintf("d%d: '{{ d%d }}{{ d%[2]d }}'\n", i+1, i) }))
	wantValue(t, inv, "a", "ip", "192.0.2.1")
	wantValue(t, inv, "a", "address", "fine")
	wantError(t, lookupError(inv, "a", "noted"), "h.ini:3: a: noted is followed by a comment")
	wantError(t, lookupError(inv, "a", "ip6"), "all.yml:2: a: ip6", "base-60 number", "hint: quote it")
	wantError(t, lookupError(inv, "a", "list"), "all.yml:5: a: list")
	wantError(t, lookupError(inv, "a", "indirect"), "all.yml:9: a: indirect needs secret (", "all.yml:8)", "lookup()", "sanmint.pki collection")
	wantError(t, lookupError(inv, "a", "loop"), "loop refers to itself")
	wantError(t, lookupError(inv, "a", "d60"), "limit of 50 references")
	wantError(t, lookupError(inv, "a", "d40"), "limit of 5000000 steps")
	if err := lookupError(inv, "a", "role"); !errors.Is(err, inventory.ErrUndefined) {
		t.Errorf("a role's variable gives %v", err)
	}
}

// The collection's filters once had short names, and older inventories still use them.
func TestShortFilterNames(t *testing.T) {
	inv := mustLoad(t, "h.ini", `a ip="{{ '10.233.0.0/18'|ipaddr('net')|ipaddr(1)|ipaddr('address') }}"`)
	wantValue(t, inv, "a", "ip", "10.233.0.1")
}

func TestKubesprayGroupsAreFilled(t *testing.T) {
	vars := []string{"group_vars/k8s_cluster/main.yml", "cluster_name: prod\n"}
	inv := mustLoad(t, append([]string{"h.ini", "[kube_control_plane]\nm\n[kube-node]\nw\n[etcd]\ne\n"}, vars...)...)
	wantValue(t, inv, "m", "cluster_name", "prod")
	wantValue(t, inv, "w", "cluster_name", "prod")
	wantValue(t, inv, "e", "cluster_name", nil)
	wantNames(t, inv.Groups(), "etcd k8s_cluster kube-node kube_control_plane")

	inv = mustLoad(t, append([]string{"h.ini", "[kube_node]\nw\n[k8s_cluster]\nm\n"}, vars...)...)
	wantValue(t, inv, "w", "cluster_name", nil)
}

func TestLargeInventory(t *testing.T) {
	inv := mustLoad(t, "h.ini", "[big]\nh[1:200000]\n[big:vars]\nn={{ groups.big.index(inventory_hostname) if inventory_hostname in groups.all }}.\n")
	hosts, _ := inv.Group("big")
	if len(hosts) != 200_000 {
		t.Fatalf("%d hosts", len(hosts))
	}
	var lookups sync.WaitGroup
	for worker := range 4 {
		lookups.Go(func() {
			for i := worker; i < len(hosts); i += 101 {
				wantValue(t, inv, hosts[i], "n", fmt.Sprint(i, "."))
			}
		})
	}
	lookups.Wait()
}

func TestStandardInput(t *testing.T) {
	for _, content := range []string{
		"[etcd]\nb ip=192.0.2.1\na\n",
		"etcd:\n  hosts:\n    b: {ip: 192.0.2.1}\n    a:\n",
		`{"etcd": {"hosts": {"b": {"ip": "192.0.2.1"}, "a": null}}}`,
		`{"etcd": {"hosts": ["b", "a"]}, "_meta": {"hostvars": {"b": {"ip": {"__ansible_unsafe": "192.0.2.1"}}}}}`,
		`{"etcd": {"hosts": ["b", "a",], "vars": {"ip": "192.0.2.1"},},}`,
		`{"etcd": {"children": ["x"], "vars": {"ip": "192.0.2.1"}}, "x": ["b", "a"]}`,
	} {
		inv, err := inventory.Load(t.Context(), inventory.Options{Sources: []string{"-"}, Stdin: strings.NewReader(content)})
		testkit.Must(t, err)
		members, _ := inv.Group("etcd")
		wantNames(t, members, "b a")
		testkit.Contains(t, wantValue(t, inv, "b", "ip", "192.0.2.1").Source, "standard input:")
	}
}

func TestBadSourcesAndExtraVars(t *testing.T) {
	mixed := writeTree(t, "a.ini", "a\n", "b.yml", "all:\n")
	for want, options := range map[string]inventory.Options{
		"does not exist":                      {Sources: []string{"no-such-file"}},
		"takes no ranges":                     {Sources: []string{"h[1:3],"}},
		"holds no inventory file":             {Sources: []string{t.TempDir()}},
		"2.14 skips a .ini file":              {Sources: []string{mixed}},
		"put @ before":                        {ExtraVars: []string{"./vars.yml"}},
		"quote a value that has spaces":       {ExtraVars: []string{"a=b c"}},
		"expected a mapping of variables":     {ExtraVars: []string{"[1]"}},
		"holds facts for none of the invento": {Sources: []string{"a,"}, FactsDir: mixed},
	} {
		_, err := inventory.Load(t.Context(), options)
		wantError(t, err, want)
	}
}

func TestSelect(t *testing.T) {
	inv := mustLoad(t, "h.ini", "[etcd]\na\nb\n[web]\nc\n2001:db8::1\n")
	file := testkit.WriteFile(t, t.TempDir(), "limit", "\ufeffc\r\n\r\netcd\r\n!b\r\n")
	for pattern, want := range map[string]string{"@" + file: "a c", "c,a,typo": "a c", "2001:db8::1": "2001:db8::1"} {
		hosts, err := inv.Select(pattern)
		testkit.Must(t, err)
		wantNames(t, hosts, want)
	}
	wantNames(t, strings.Fields(strings.Join(inv.Warnings(), " ")), `the limit "typo" matches no host and no group`)
	for pattern, want := range map[string]string{"etcd:&web": "matches no host", "": "matches no host", "~(": "is not a pattern", "etcd[5]": "subscript"} {
		_, err := inv.Select(pattern)
		wantError(t, err, want)
	}
}

func TestFromResolved(t *testing.T) {
	r := inventory.Resolved{Source: "hostvars", Hosts: []string{"b"}, Groups: map[string][]string{"etcd": {"a", "b"}, "empty": nil}}
	testkit.Must(t, json.Unmarshal([]byte(`{"a": {"days": 30, "lb": {"address": "x", "port": "{{ p }}"}, "ip": "{{ inventory_hostname }}"}, "c": {}}`), &r.HostVars))
	inv, err := inventory.FromResolved(r)
	testkit.Must(t, err)
	wantNames(t, inv.Hosts(), "b a c")
	wantNames(t, inv.Groups(), "empty etcd")
	wantValue(t, inv, "a", "days", int64(30))
	wantValue(t, inv, "a", "lb.address", "x")
	wantValue(t, inv, "b", "days", nil)
	if err := lookupError(inv, "a", "ip"); !errors.Is(err, inventory.ErrUndefined) {
		t.Errorf("a template gives %v", err)
	}
}

func TestDefaultSources(t *testing.T) {
	dir := writeTree(t, "ansible.cfg", "[defaults]\r\nInventory = one, /two ; note\r\n")
	t.Setenv("ANSIBLE_CONFIG", dir)
	t.Setenv("ANSIBLE_INVENTORY", "")
	sources, err := inventory.DefaultSources()
	testkit.Must(t, err)
	wantNames(t, sources, filepath.Join(dir, "one")+" /two")

	t.Setenv("ANSIBLE_INVENTORY", "three")
	sources, err = inventory.DefaultSources()
	testkit.Must(t, err)
	wantNames(t, sources, "three")
}

func TestSettingsThatChangeValues(t *testing.T) {
	t.Setenv("ANSIBLE_HASH_BEHAVIOUR", "merge")
	inv := mustLoad(t, "h.ini", `a lb="{'port': 1}" once="{'a': 1}" ip=1`, "group_vars/all", "lb: {address: x}\nip: 2\n")
	wantError(t, lookupError(inv, "a", "lb.address"), "hash_behaviour = merge")
	wantValue(t, inv, "a", "once.a", int64(1))
	wantValue(t, inv, "a", "ip", int64(1))

	t.Setenv("ANSIBLE_PRECEDENCE", "groups_inventory,all_inventory")
	_, err := loadFiles(t, "h.ini", "a\n")
	wantError(t, err, "ANSIBLE_PRECEDENCE", "precedence is changed")
}

func writeScript(t *testing.T, dir, name, body string) string {
	t.Helper()
	path := testkit.WriteFile(t, dir, name, "#!/bin/sh\n"+body+"\n")
	testkit.Must(t, os.Chmod(path, 0o755))
	return path
}

func TestFailingScriptGivesNoHosts(t *testing.T) {
	for body, want := range map[string]string{
		`echo '{"etcd": ["a"]}'; echo token expired >&2; exit 3`: "token expired",
		`printf '{"etcd":\n["a"'`:                                "(output):2: not valid JSON",
	} {
		_, err := inventory.Load(t.Context(), inventory.Options{Sources: []string{writeScript(t, t.TempDir(), "hosts.sh", body)}})
		wantError(t, err, "hosts.sh", want)
	}
}

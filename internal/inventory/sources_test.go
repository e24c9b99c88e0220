package inventory_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/testkit"
)

func compareAll(t *testing.T, questions []question) {
	t.Helper()
	askAnsible(t, questions, func(t *testing.T, i int, a answer) {
		t.Helper()
		if err := compare(t, questions[i], a); err != nil {
			t.Errorf("%s: %v", questions[i].Sources, err)
		}
	})
}

func TestSourcesEqualAnsible(t *testing.T) {
	dir := writeTree(t,
		"namesake.ini", "[etcd]\netcd ip=192.0.2.1\nother\n",
		"executable.ini", "a ip=192.0.2.1\n",
		"shorthand.yml", "etcd:\n  hosts: a\n  children: more\n",
		"vars.yml", "name: from-file\n",
		"nested/10-a", "[etcd]\na ip=1\n", "nested/sub/20-b.yml", "etcd: {hosts: {a: {ip: 2}}}\n", "nested/notes.md", "not an inventory\n",
		"nested/.hidden", "b\n", "nested/group_vars/etcd", "name: x\n", "nested/sub/group_vars/etcd", "name: unread\n",
		"group_vars/etcd.yml", "name: '{{ ip | default(0) }}.example'\n")
	testkit.Must(t, os.Chmod(filepath.Join(dir, "executable.ini"), 0o755))
	writeScript(t, dir, "meta.sh", `echo '{"etcd": {"hosts": ["b", "a"], "children": ["x"], "vars": {"ip": "{{ 1 }}"}}, "y": ["c"],
		"_meta": {"hostvars": {"a": {"ip": {"__ansible_unsafe": "{{ 2 }}"}}, "stray": {}}}}'`)
	writeScript(t, dir, "plain.sh", `if [ "$1" = --list ]; then echo '{"etcd": ["a", "b"]}'; elif [ "$2" = a ]; then echo '{"ip": "192.0.2.1"}'; else echo {}; fi`)
	var questions []question
	for _, source := range []string{"namesake.ini", "executable.ini", "shorthand.yml", "nested", "meta.sh", "plain.sh"} {
		questions = append(questions, question{Sources: []string{filepath.Join(dir, source)}, Variables: []string{"ip", "name"}})
	}
	compareAll(t, append(questions, question{Sources: []string{"a,"}, ExtraVars: []string{"name=first", "@" + dir + "/vars.yml"}, Variables: []string{"name"}}))
}

func TestConfigurationEqualsAnsible(t *testing.T) {
	dir := writeTree(t,
		"ansible.cfg", "[defaults]\nforce_valid_group_names = silently\ninventory_ignore_extensions = .creds, ~\n[inventory]\nignore_patterns = ^old,\n  artifacts\n",
		"inv/a.ini", "[kube-lb]\na\n[1st.x:children]\nkube_lb\n", "inv/b.yml", "eu-west: {hosts: {b: }}\n", "inv/key.creds", "c\n", "inv/artifacts/x", "d\n",
		"inv/group_vars/kube_lb.yml", "ip: 1\n")
	t.Setenv("ANSIBLE_CONFIG", dir+"/ansible.cfg")
	compareAll(t, []question{{Sources: []string{dir + "/inv"}, Variables: []string{"ip"}}})
}

// TestRandomScalars types random text as an INI value and as a YAML scalar.
func TestRandomScalars(t *testing.T) {
	t.Parallel()
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	text := func(pieces string) string {
		return repeated(1+g.IntN(5), func(int) string { return g.pick(strings.Split(pieces, "|")...) })
	}
	const count = 4000
	var names []string
	ini, yaml := "ini\n[all:vars]\n", ""
	for i := range count {
		names = append(names, fmt.Sprint("v", i))
		ini += names[i] + "=" + text(`0|1|9|00|1.|.|_|e|E|x|o|b|j|-|+| |,|'|"|'a'|"b"|'''|r|u|f|\|\n|\x41|\101|[|]|[1]|(|)|()|{}|{'a':|1}|:|#|True|None`) + "\n"
		scalar := text("0|1|7|9|59|00|.|.|_|e|E|e+|x|0x|0b|o|F|-|+|:1|inf|nan|n|N|y|es|~|2001-01-01")
		if scalar == "-" || strings.HasPrefix(scalar, "---") || strings.Trim(scalar, "+-0bx_") == "" {
			scalar = "0" // PyYAML fails the whole file on these
		}
		yaml += names[i] + ": " + scalar + "\n"
	}
	dir := writeTree(t, "ini/hosts", ini, "yaml/hosts", "yaml\n", "yaml/group_vars/all", yaml)
	questions := []question{{Sources: []string{dir + "/ini/hosts"}, Variables: names}, {Sources: []string{dir + "/yaml/hosts"}, Variables: names}}
	askAnsible(t, questions, func(t *testing.T, i int, a answer) {
		t.Helper()
		inv, err := questions[i].load(t)
		if err != nil || a.Error != "" {
			t.Fatal(err, a.Error)
		}
		refused := 0
		for _, name := range names {
			refusal, difference := compareValue(inv, a, a.Hosts[0], name)
			if refusal != nil {
				refused++
			} else if difference != nil {
				t.Error(difference)
			}
		}
		if refused > count/20 {
			t.Errorf("%d of %d values were refused", refused, count)
		}
	})
}

func eachAnsible(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	for _, version := range testkit.AnsibleVersions {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

func TestPluginFiles(t *testing.T) {
	dir := writeTree(t,
		"1-hosts.yml", "all: {hosts: {a: {role: etcd, private: 192.0.2.1}, b: {role: web}}}\n",
		"2-groups.yml", "plugin: ansible.builtin.constructed\nkeyed_groups: [{key: role, separator: ''}]\ncompose: {ip: private}\n",
		"generated.yml", "plugin: generator\nhosts: {name: 'n{{ i }}', parents: [{name: etcd}]}\nlayers: {i: ['1', '2']}\n",
		"broken.yml", "plugin: no.such.plugin\n",
		"group_vars/etcd.yml", "name: '{{ inventory_hostname }}.example'\n")
	load := func(names ...string) (*inventory.Inventory, error) {
		for i := range names {
			names[i] = filepath.Join(dir, names[i])
		}
		return inventory.Load(t.Context(), inventory.Options{Sources: names})
	}
	eachAnsible(t, func(t *testing.T, version string) {
		t.Helper()
		t.Setenv("PATH", filepath.Dir(testkit.Ansible(t, version, "ansible-inventory"))+":"+os.Getenv("PATH"))
		inv, err := load("1-hosts.yml", "2-groups.yml", "generated.yml")
		testkit.Must(t, err)
		members, _ := inv.Group("etcd")
		wantNames(t, members, "a n1 n2")
		wantValue(t, inv, "a", "ip", "192.0.2.1")
		testkit.Contains(t, wantValue(t, inv, "n2", "name", "n2.example").Source, "group_vars/etcd.yml:1")
		_, err = load("1-hosts.yml", "broken.yml")
		wantError(t, err, "broken.yml", "ansible-inventory failed")
	})
	t.Setenv("PATH", t.TempDir())
	_, err := load("generated.yml")
	wantError(t, err, "generator inventory plugin", "install ansible-core")
}

func TestVault(t *testing.T) {
	t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "")
	eachAnsible(t, func(t *testing.T, version string) {
		t.Helper()
		dir := writeTree(t, "password", " s3cret \r\n", "wrong", "other\n", "value", "inner.example",
			"group_vars/etcd/vault.yml", "vault_ip: 192.0.2.9\nbad: '{{ hunter2 $ }}'\n", "hosts", "plain\n[etcd]\na own=1\n")
		testkit.Run(t, dir, testkit.Ansible(t, version, "ansible-vault"), "encrypt", "--vault-id", map[string]string{"2.14": "password", "2.20": "prod@password"}[version],
			"value", "group_vars/etcd/vault.yml")
		envelope := strings.ReplaceAll(testkit.ReadFile(t, dir, "value"), "\n", "\r\n  ")
		testkit.WriteFile(t, dir, "group_vars/all.yml", "open: x\nip: '{{ vault_ip }}'\nname: 'a.{{ inline }}'\ninline: !vault |\n  "+envelope)
		load := func(options inventory.Options) *inventory.Inventory {
			options.Sources = append(options.Sources, dir+"/hosts")[:1]
			inv, err := inventory.Load(t.Context(), options)
			testkit.Must(t, err)
			return inv
		}

		listing := testkit.Run(t, dir, testkit.Ansible(t, version, "ansible-inventory"), "-i", "hosts", "--list", "--vault-password-file", "password")
		inv := load(inventory.Options{Sources: []string{"-"}, Stdin: strings.NewReader(listing), VaultPasswordFile: dir + "/password"})
		wantValue(t, inv, "a", "name", "a.inner.example")
		wantValue(t, inv, "a", "ip", "192.0.2.9")

		inv = load(inventory.Options{VaultPasswordFile: writeScript(t, dir, "password.sh", "echo s3cret")})
		secrets := []bool{
			wantValue(t, inv, "a", "ip", "192.0.2.9").Secret, wantValue(t, inv, "a", "name", "a.inner.example").Secret, wantValue(t, inv, "a", "open", "x").Secret,
		}
		if !slices.Equal(secrets, []bool{true, true, false}) {
			t.Errorf("Secret is %v", secrets)
		}
		if err := lookupError(inv, "a", "bad"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a broken template in a vault gives %v", err)
		}

		inv = load(inventory.Options{})
		wantValue(t, inv, "plain", "open", "x")
		wantValue(t, inv, "a", "own", int64(1))
		wantError(t, lookupError(inv, "plain", "name"), "needs inline", "--vault-password-file")
		wantError(t, lookupError(inv, "a", "open"), "vault.yml", "no password", "--skip-locked")
		wantError(t, lookupError(load(inventory.Options{VaultPasswordFile: dir + "/wrong"}), "a", "open"), "password is wrong")

		inv = load(inventory.Options{SkipLocked: true})
		wantValue(t, inv, "a", "open", "x")
		testkit.Contains(t, strings.Join(inv.Warnings(), ""), "vault.yml: skipped")

		t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", dir+"/password")
		wantValue(t, load(inventory.Options{}), "a", "ip", "192.0.2.9")
	})
}

func TestFactCache(t *testing.T) {
	eachAnsible(t, func(t *testing.T, version string) {
		t.Helper()
		dir := writeTree(t,
			"hosts", "a ansible_host=192.0.2.1 ansible_fqdn=stale\nb\n",
			"group_vars/all", "ip: '{{ ansible_default_ipv4.address }}'\nname: '{{ ansible_facts.fqdn }}'\nother: \"{{ ansible_eth9 | default('none') }}\"\n",
			"play.yml", `
- hosts: a
  gather_facts: false
  tasks:
    - set_fact:
        cacheable: true
        ansible_default_ipv4: {address: 192.0.2.7}
        ansible_fqdn: a.example
        ansible_host: 192.0.2.66
        motd: !unsafe "{{ 1 + 1 }}"
`)
		testkit.Command{
			Args: []string{testkit.Ansible(t, version, "ansible-playbook"), "-i", "hosts", "-c", "local", "play.yml"},
			Dir:  dir,
			Env:  []string{"ANSIBLE_CACHE_PLUGIN=jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION=" + dir + "/facts"},
		}.Run(t)
		inv, err := inventory.Load(t.Context(), inventory.Options{Sources: []string{dir + "/hosts"}, FactsDir: dir + "/facts"})
		testkit.Must(t, err)
		for variable, want := range map[string]string{
			"ansible_default_ipv4.address": "192.0.2.7", "ip": "192.0.2.7", "ansible_fqdn": "a.example", "name": "a.example",
			"ansible_host": "192.0.2.1", "motd": "{{ 1 + 1 }}", "other": "none",
		} {
			wantValue(t, inv, "a", variable, want)
		}
		if err := lookupError(inv, "b", "other"); !errors.Is(err, inventory.ErrUndefined) {
			t.Errorf("a fact of a host that has none gives %v", err)
		}
	})
}

func TestGatheredFacts(t *testing.T) {
	eachAnsible(t, func(t *testing.T, version string) {
		t.Helper()
		dir := t.TempDir()
		testkit.Command{
			Args: []string{
				testkit.Ansible(t, version, "ansible"), "all", "-i", "a,", "-c", "local", "-e", "ansible_python_interpreter=" + ansiblePython(t, version),
				"-m", "setup", "-a", "gather_subset=!all,!min,user,env", "--tree", dir + "/tree",
			},
			Env: []string{"ANSIBLE_CACHE_PLUGIN=jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION=" + dir + "/cache", "GATHERED=yes", "ANSIBLE_REMOTE_TMP=" + dir},
		}.Run(t)
		for _, facts := range []string{"/tree", "/cache"} {
			inv, err := inventory.Load(t.Context(), inventory.Options{Sources: []string{"a,"}, FactsDir: dir + facts})
			testkit.Must(t, err)
			wantValue(t, inv, "a", "ansible_env.GATHERED", "yes")
			wantValue(t, inv, "a", "ansible_facts.env.GATHERED", "yes")
		}
	})
}

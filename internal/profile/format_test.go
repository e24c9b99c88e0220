package profile_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/testkit"
)

const sample = `name: web
authorities:
  - {name: ca, common_name: web-ca, file: ca.pem}
values:
  zone: {variables: [zone], default: example.com}
hosts:
  web: {groups: [web]}
certificates:
  - file: ${host}.pem
    hosts: [web]
    common_name: ${host}
    usages: [server]
    sans:
      - names: ["${host}.${zone}"]
      - variables: [ip]
copies:
  - {from: ca.pem, to: "${host}/ca.pem", hosts: [web]}
`

func edited(t *testing.T, from, to string) string {
	t.Helper()
	testkit.Contains(t, sample, from)
	return strings.Replace(sample, from, to, 1)
}

func TestDefectsComeWithTheirLine(t *testing.T) {
	for _, c := range [][3]string{
		{"copies:", "copy:", `p.yml:16: unknown key "copy"`},
		{"common_name: web-ca", "cn: web-ca", `p.yml:3: unknown key "cn"`},
		{"default:", "fallback:", `p.yml:5: unknown key "fallback"`},
		{"groups:", "group:", `p.yml:7: unknown key "group"`},
		{"usages:", "Usages:", `p.yml:12: unknown key "Usages"`},
		{"- variables: [ip]", "- variable: [ip]", `p.yml:15: unknown key "variable"`},
		{"    usages:", "    kubeconfig: {url: x}\n    usages:", `p.yml:12: unknown key "url"`},
		{"    usages:", "    hosts: [web]\n    usages:", `p.yml:12: mapping key "hosts" already defined`},
		{"    usages:", "    days: soon\n    usages:", "p.yml:12: a whole number belongs here"},
		{"    usages:", "    days: 1.5\n    usages:", "p.yml:12: a whole number belongs here"},
		{"    usages:", "    whole_name: maybe\n    usages:", "p.yml:12: true or false belongs here"},
		{"    usages:", "    key_type: [a]\n    usages:", "p.yml:12: one text belongs here"},
		{"[server]", "{server: true}", "p.yml:12: a list belongs here"},
		{"- variables: [ip]", "- ip", "p.yml:15: keys with their values belong here"},
		{"    usages:", "\tusages:", "p.yml:12: found a tab"},
		{"name: web", "name:\u00a0web", "line 1 has a no-break space"},
		{"name: web\n", "", "p.yml:1: the profile has no name"},
		{"{name: ca,", "{name: a=b,", `p.yml:3: the name "a=b" must be one word`},
		{"values:", "  - {name: ca, common_name: x, file: x.pem}\nvalues:", `p.yml:4: the name "ca" is taken`},
		{", file: ca.pem}", "}", "p.yml:3: a file name is missing"},
		{"file: ca.pem", "file: ../ca.pem", `p.yml:3: a file name is unusable: path "../ca.pem"`},
		{"file: ca.pem", "file: /etc/ca.pem", "p.yml:3: a file name is unusable"},
		{"file: ca.pem", "file: archive/ca.pem", "which sanmint keeps for itself"},
		{"file: ca.pem", "file: ca.pem, key_type: rsa", `p.yml:3: key_type must be one of ecdsa-p256`},
		{"zone: {", "host: {", "p.yml:5: ${host} is built in"},
		{"default: example.com", `default: "${zone}"`, "p.yml:5: the default uses ${zone}"},
		{"default: example.com", "as: upper", `p.yml:5: as must be one of`},
		{"default: example.com", "default: x, as: first-address", `p.yml:5: the default "x" is not a network`},
		{"default: example.com", "of: db", `p.yml:5: "db" is not among the sets`},
		{"{groups: [web]}", "{groups: [web], except: web}", "p.yml:7: except must name"},
		{"{groups: [web]}", "", "p.yml:7: a set of hosts needs groups"},
		{"{groups: [web]}", "{groups: [web], otherwise: web}", "p.yml:7: otherwise must name"},
		{"file: ${host}.pem", "file: web.pem", `p.yml:9: the path "web.pem" must hold ${host} once`},
		{"file: ${host}.pem", "file: ${host}", "p.yml:9: file needs an extension"},
		{"file: ${host}.pem", "file: ${host}.pem\n    key: ${host}.pem", "p.yml:9: only a kubeconfig"},
		{"    hosts: [web]\n", "", "p.yml:9: a certificate without hosts cannot use ${host}"},
		{"    hosts: [web]", "    hosts: [db]", `p.yml:9: "db" is not among the sets`},
		{"    usages:", "    authority: other\n    usages:", `p.yml:9: authority must name one of the authorities, not "other"`},
		{"    usages:", "    days: -1\n    usages:", "p.yml:9: days must be from 1"},
		{"    usages:", "    kubeconfig: {server: 'http://a'}\n    usages:", "p.yml:9: a kubeconfig needs a server"},
		{"    common_name: ${host}\n", "", "p.yml:9: a certificate needs a common_name or an organization"},
		{"common_name: ${host}", "common_name: ${host", `p.yml:9: "${host" has a $ that starts no ${name}`},
		{"common_name: ${host}", `common_name: "{{ inventory_hostname }}"`, "p.yml:9: \"{{ inventory_hostname }}\" is a template"},
		{"[server]", "[signing]", `p.yml:9: a usage is server or client, not "signing"`},
		{"${zone}", "${area}", "p.yml:14: ${area} is not among the values"},
		{`"${host}.${zone}"`, "10.0.0.256", `p.yml:14: the name "10.0.0.256"`},
		{"variables: [ip]", "use: address", "p.yml:15: an entry of sans has variables or names"},
		{"variables: [ip]", "{option: san, unless: ip}", "p.yml:15: first, unless and skip_undefined do not go with an option"},
		{"variables: [ip]", "{variables: [ip], use: dns}", "p.yml:15: use must be one of address, alias"},
		{"from: ca.pem", "from: other.pem", "p.yml:17: from must be the file of an authority"},
	} {
		t.Run(c[2], func(t *testing.T) {
			_, err := profile.Parse([]byte(edited(t, c[0], c[1])), "p.yml")
			testkit.Contains(t, fmt.Sprint(err), c[2], "hint: ")
		})
	}
}

func TestFormsThatMeanTheSame(t *testing.T) {
	want, err := profile.Parse([]byte(sample), "p.yml")
	testkit.Must(t, err)
	for name, text := range map[string]string{
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"document marks":    "---\n" + sample + "...\n",
		"lists of one text": strings.NewReplacer("[web]", "web", "[server]", "server", "[ip]", "ip").Replace(sample),
	} {
		got, err := profile.Load(testkit.WriteFile(t, t.TempDir(), "p.yml", text))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestChoicesIgnoreLetterCase(t *testing.T) {
	text := strings.NewReplacer("[server]", "[Server]\n    key_type: RSA-2048", "variables: [ip]", "{option: SAN, use: Alias}", "example.com", "A.test, as: Lower").Replace(sample)
	got := leaf(t, build(t, text, "[web]\nw\n", flags{option.SAN: "lb"}), "w")
	equal(t, fmt.Sprint(got.Usages, got.KeyType, sansOf(got), got.Names[1].Use), "[serverAuth]rsa-2048[DNS:lb DNS:w.a.test]alias")
}

func TestFilesThatAreNoProfile(t *testing.T) {
	aliases := "certificates:\n- usages: &u [" + strings.Repeat("server,", 1000) + "]\n" + strings.Repeat("- usages: *u\n", 1000)
	for text, want := range map[string]string{
		aliases:                      "more than 50000 keys and values",
		"name: &a [*a]":              "p.yml",
		"# only a comment":           "p.yml",
		"---":                        "p.yml",
		" \n":                        "p.yml is empty",
		"":                           "p.yml",
		"[etcd]\ne1 ip=10.0.0.1\n":   "p.yml:",
		sample + "---\n" + sample:    "p.yml",
		strings.Repeat("#", 1<<20+1): "larger than the limit",
	} {
		_, err := profile.Load(testkit.WriteFile(t, t.TempDir(), "p.yml", text))
		testkit.Contains(t, fmt.Sprint(err), want, "hint: ")
	}
	_, err := profile.Load("k8s")
	testkit.Contains(t, fmt.Sprint(err), `there is no profile "k8s"`, "etcd, hosts, kubernetes")
}

func TestEntriesThatShareAFileKeepTheirOwnKind(t *testing.T) {
	const text = `name: p
authorities: [{name: ca, common_name: ca, file: ca.pem}]
hosts:
  servers: {groups: all, when: [{role: server}]}
  clients: {groups: all, when: [{role: client}]}
certificates:
  - {file: "${host}.pem", hosts: servers, common_name: "${host}", usages: server}
  - {file: "${host}.pem", hosts: clients, common_name: "${host}", usages: client, days: 7, key_type: rsa-2048}
`
	for _, given := range []flags{nil, {option.Limit: "b"}} {
		client := leaf(t, build(t, text, "a role=server\nb role=client\n", given), "b")
		equal(t, fmt.Sprint(client.Usages, client.Days, " ", client.KeyType), "[clientAuth] 7 rsa-2048")
	}
}

func TestACertificateWithoutHosts(t *testing.T) {
	text := edited(t, "copies:", `  - {file: backup.crt, organization: "backup.${zone}", usages: client}`+"\ncopies:")
	backup := leaf(t, build(t, text, "[web]\na zone=a.test\nb\n", flags{option.Limit: "b"}), "backup")
	equal(t, fmt.Sprintf("%q %q %s %s", backup.Host, backup.CommonName, backup.Organization, backup.Key), `"" "" [backup.a.test] backup.key`)
}

func TestAValueWithoutADefaultIsRequired(t *testing.T) {
	message := refusal(t, edited(t, ", default: example.com", ""), "[web]\na\n")
	testkit.Contains(t, message, "a: the profile needs zone")
}

func TestVariablesListsWhatModulesMustSend(t *testing.T) {
	chosen, err := profile.Load("etcd")
	testkit.Must(t, err)
	sameWords(t, chosen.Variables(), `access_ip access_ip6 ansible_default_ipv4.address ansible_default_ipv6.address ansible_host
		ansible_ssh_host calico_datastore cilium_deploy_additionally cluster_name dns_domain etcd_access_address etcd_address
		etcd_cert_alt_ips etcd_cert_alt_names etcd_events_access_address inventory_hostname ip ip6 kube_network_plugin sanmint_san sanmint_sans`)
}

func TestTheManualHasEveryKeyAndAWorkingExample(t *testing.T) {
	manual := testkit.ReadFile(t, testkit.Root(), "docs/profiles.md")
	var visit func(kind reflect.Type)
	visit = func(kind reflect.Type) {
		switch kind.Kind() {
		case reflect.Slice, reflect.Map, reflect.Pointer:
			visit(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				if key := field.Tag.Get("yaml"); !strings.Contains(manual, "| `"+key+"`") && !strings.Contains(manual, "."+key+"` |") {
					t.Errorf("docs/profiles.md has no row for %s", key)
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[profile.Profile]())

	_, example, _ := strings.Cut(manual, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	sameWords(t, sansOf(leaf(t, build(t, example, "[web]\nweb1 ip=10.0.0.1\n"), "web1")), "DNS:web1.example.com IP:10.0.0.1")
}

// FuzzParse holds that an accepted profile can be applied, and writes each file once and inside the directory.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	for _, name := range append(profile.BuiltIn(), filepath.Join(testkit.Root(), "examples/profiles/patroni.yml")) {
		text, err := profile.Text(name)
		testkit.Must(f, err)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		chosen, err := profile.Parse([]byte(text), "p.yml")
		if err != nil {
			testkit.Contains(t, err.Error(), "p.yml")
			return
		}
		chosen.Variables()
		blueprint, err := apply(t, chosen, "[web]\na\n[etcd]\na\n[etcd_cluster]\na\n[kube_control_plane]\nb.test ip=10.0.0.2\n")
		if err != nil {
			return
		}
		var files []string
		for _, leaf := range blueprint.Leaves {
			files = append(files, leaf.Files()...)
		}
		for _, copied := range blueprint.Copies {
			files = append(files, copied.To)
		}
		for i, file := range files {
			if !filepath.IsLocal(file) || strings.HasPrefix(file, spec.PendingDir+"/") || slices.Contains(files[:i], file) {
				t.Fatalf("it writes %q", file)
			}
		}
	})
}

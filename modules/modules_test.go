package modules

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/doctor"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/testkit"
)

type object = map[string]any

func encode(t *testing.T, input any) *bytes.Reader {
	t.Helper()
	data, err := json.Marshal(input)
	testkit.Must(t, err)
	return bytes.NewReader(data)
}

// call runs one command of the front, and decodes what it prints.
func call[T any](t *testing.T, command, name string, input object) (result T, message string) {
	t.Helper()
	var output bytes.Buffer
	if Run(t.Context(), []string{command, name}, encode(t, input), &output) != 0 {
		var failed failure
		testkit.Must(t, json.Unmarshal(output.Bytes(), &failed))
		return result, failed.Message
	}
	testkit.Must(t, json.Unmarshal(output.Bytes(), &result))
	return result, ""
}

// perform does what the action plugin does, for hosts that all have the same variables.
func perform(t *testing.T, name string, arguments object, groups map[string][]string, variables object) (changed bool, message string) {
	t.Helper()
	sent := play{Groups: groups, HostVars: map[string]object{}, Environment: map[string]string{}}
	for _, hosts := range groups {
		for _, host := range hosts {
			sent.HostVars[host] = object{"sanmint_resolve": "off"}
			maps.Copy(sent.HostVars[host], variables)
		}
	}
	input := maps.Clone(arguments)
	input[contextKey] = &sent
	next, message := call[order](t, prepareCommand, name, input)
	if message != "" {
		return false, message
	}
	sent.attachments = next.Attach
	whole, message := call[struct{ Changed bool }](t, runCommand, name, input)
	return whole.Changed, message
}

func TestArgumentsTakeLooseTypes(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for _, c := range []struct {
		module *module
		option *option.Option
		given  any
		want   []string
	}{
		{certsModule(), option.Days, "30", []string{"30"}},
		{certsModule(), option.Days, 30.0, []string{"30"}},
		{certsModule(), option.Days, nil, nil},
		{certsModule(), option.Rekey, "Yes", []string{"true"}},
		{certsModule(), option.Rekey, 0, []string{"false"}},
		{certsModule(), option.Resolve, false, []string{"off"}},
		{certsModule(), option.Mode, 0o640, []string{"0640"}},
		{certsModule(), option.Mode, "640", []string{"640"}},
		{certsModule(), option.Owner, 0, []string{"0"}},
		{certsModule(), option.Dir, "~/a, b", []string{"/home/me/a, b"}},
		{certsModule(), option.Dir, "~backup", []string{"~backup"}},
		{certsModule(), option.SAN, "a, b", []string{"a", "b"}},
		{certsModule(), option.Limit, []string{"a", "!b"}, []string{"a,!b"}},
		{certsModule(), option.SignerOption, "k=a,b", []string{"k=a,b"}},
		{certsModule(), option.SignerOption, object{"role": "x", "mount": 7}, []string{"mount=7", "role=x"}},
		{doctorModule(), doctor.EtcdFlags, `--a=1,2 --b "x y"`, []string{"--a=1,2", "--b", "x y"}},
	} {
		read, err := readTask(c.module, nil, encode(t, object{c.option.Key(): c.given, "_ansible_new_key": 1}))
		if err != nil || !slices.Equal(read.values.List(c.option), c.want) {
			t.Errorf("%s: %v gave %+v, %v", c.option.Key(), c.given, read, err)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for _, c := range []struct {
		module string
		input  object
		want   []string
	}{
		{"certs", object{}, []string{"missing required arguments: dir"}},
		{"rotate", object{"dir": "d"}, []string{"missing required arguments: step"}},
		{"certs", object{"inventory": "x", "days": "soon"}, []string{"Unsupported parameters", "inventory", "days", "soon"}},
		{"certs", object{"dir": []string{"a", "b"}}, []string{"dir takes one value"}},
		{"certs", object{"dir": object{"a": "b"}}, []string{"dir: a mapping"}},
		{"certs", object{"san": []any{[]any{"a"}}}, []string{"san: an entry"}},
		{"sign", object{"incoming": object{"etcd1": object{"changed": true}}}, []string{"incoming is not what a module returned"}},
		{"nothing", object{}, []string{"names no module"}},
	} {
		_, message := call[object](t, runCommand, c.module, c.input)
		testkit.Contains(t, message, c.want...)
	}
}

func TestOnlyWhatIsNeededIsAskedFor(t *testing.T) {
	groups := map[string][]string{"all": {"e1", "e2", "e3", "w"}, "etcd": {"e1", "e2", "e3"}, "kube-node": {"e3", "w"}, "k8s_cluster": {"e3"}}
	limitFile := testkit.WriteFile(t, t.TempDir(), "retry", "e3\n")
	sent := &play{Groups: groups, attachments: attachments{Limit: "@" + limitFile}}

	first, _ := call[order](t, prepareCommand, "csr", object{contextKey: sent})
	if first.Final || !slices.Equal(first.Hosts, []string{"e3"}) || !slices.Equal(first.Join["k8s_cluster"], []string{"w"}) {
		t.Errorf("the first order is %+v", first)
	}
	sent.HostVars = map[string]object{"e3": {"sanmint_profile": "hosts"}}
	second, _ := call[order](t, prepareCommand, "csr", object{contextKey: sent})
	if !second.Final || second.Attach.Profile != "hosts" || second.Attach.Limit != "e3" || !slices.Contains(second.Variables, "access_ip") {
		t.Errorf("the second order is %+v", second)
	}
	for _, variable := range []string{"etcd_address", "sanmint_signer_option", "sanmint_ca_key", "sanmint_ca_cert"} {
		if slices.Contains(second.Variables, variable) {
			t.Errorf("a host that only makes requests is sent %s", variable)
		}
	}
}

func TestAPlayOnTheControllerIsNotPartOfTheLimit(t *testing.T) {
	for limit, want := range map[string]string{"localhost,e2": "e2", "e1, localhost,e2": "e1,e2", "localhost": "localhost"} {
		sent := &play{Groups: map[string][]string{"etcd": {"e1", "e2"}}, attachments: attachments{Limit: limit}}
		if next, message := call[order](t, prepareCommand, "certs", object{contextKey: sent}); next.Attach.Limit != want {
			t.Errorf("--limit %s gave %q %s", limit, next.Attach.Limit, message)
		}
	}
}

func TestAConfigurationReplacesNoKey(t *testing.T) {
	dir, members := t.TempDir(), map[string][]string{"etcd": {"e1"}}
	if _, message := perform(t, "certs", object{"dir": dir}, members, nil); message != "" {
		t.Fatal(message)
	}
	_, message := perform(t, "openssl_conf", object{"dest": filepath.Join(dir, "ca-key.pem")}, members, nil)
	testkit.Contains(t, message, "would replace a key")
}

func TestPlaceGuardsWhatAHostHas(t *testing.T) {
	groups := map[string][]string{"kube_control_plane": {"cp"}}
	source, dest := t.TempDir(), t.TempDir()
	issue := func(dir string, variables object, more object) {
		arguments := object{"dir": dir, "profile": "kubernetes"}
		maps.Copy(arguments, more)
		if _, message := perform(t, "certs", arguments, groups, variables); message != "" {
			t.Fatal(message)
		}
	}
	place := func(source string, prune bool) (bool, string) {
		return perform(t, "place", object{"src": source, "dir": dest, "host": "cp", "profile": "kubernetes", "prune_names": prune}, groups, nil)
	}
	// Another tool's tree, under the same CAs, has a name that the inventory lacks.
	issue(source, object{"ip": "192.0.2.1", "sanmint_sans": "api.example.com"}, nil)
	testkit.Must(t, os.CopyFS(dest, os.DirFS(filepath.Join(source, "hosts", "cp"))))
	issue(source, object{"ip": "192.0.2.1"}, object{"prune_names": true, "rekey": true})
	own := strings.ReplaceAll(testkit.ReadFile(t, dest, "kubelet.conf"), "client-certificate-data: ", "client-certificate: ")
	testkit.WriteFile(t, dest, "kubelet.conf", own)
	oldKey := testkit.ReadFile(t, dest, "pki/apiserver.key")

	before := testkit.Snapshot(t, dest)
	_, message := place(source, false)
	testkit.Contains(t, message, "apiserver.crt would lose DNS:api.example.com")
	foreign := t.TempDir()
	issue(foreign, object{"ip": "192.0.2.1"}, nil)
	_, message = place(foreign, true)
	testkit.Contains(t, message, "pki/ca.crt", "pki/sa.pub", "split the cluster")
	if !maps.Equal(before, testkit.Snapshot(t, dest)) {
		t.Fatal("a refusal wrote something")
	}

	if changed, message := place(source, true); !changed {
		t.Fatal(message)
	}
	kept, _ := filepath.Glob(filepath.Join(dest, "archive/replaced/pki/apiserver.key.*"))
	if len(kept) != 1 || testkit.ReadFile(t, kept[0]) != oldKey {
		t.Errorf("the archive has %q", kept)
	}
	if testkit.ReadFile(t, dest, "kubelet.conf") != own {
		t.Error("the kubelet lost the certificate that it renews itself")
	}
	if changed, message := place(source, false); changed || message != "" {
		t.Errorf("a second run: %v %s", changed, message)
	}
}

func FuzzReadTask(f *testing.F) {
	f.Add(`{"dir": "~/x", "mode": 416, "san": ["a", 1], "incoming": [{"h": {"files": {"a": "YQ=="}}}], "_sanmint": {"groups": {"g": ["h"]}, "hostvars": {"h": {"ip": 1}}}}`)
	f.Fuzz(func(t *testing.T, input string) {
		if read, err := readTask(signModule(), nil, strings.NewReader(input)); err == nil && read.inventory == nil {
			t.Fatal("neither an error nor an inventory")
		}
	})
}

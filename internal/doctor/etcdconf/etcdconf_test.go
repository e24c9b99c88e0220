package etcdconf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
)

// load writes the files under a new root and reads the one at path.
func load(t *testing.T, path string, files map[string]string) (*Config, error) {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		testkit.WriteFile(t, root, name, content)
	}
	return FromFile(path, root)
}

func mustLoad(t *testing.T, path string, files map[string]string) *Config {
	t.Helper()
	c, err := load(t, path, files)
	testkit.Must(t, err)
	return c
}

// expect compares settings, each given as "its spelling @ file:line".
func expect(t *testing.T, c *Config, want map[string]string) {
	t.Helper()
	for name, text := range want {
		setting := c.Setting(name)
		if got := fmt.Sprintf("%s @ %s", setting, filepath.Base(setting.Place())); got != text {
			t.Errorf("got %s, want %s", got, text)
		}
	}
}

func TestAUnitWithDropInsAndEnvironmentFiles(t *testing.T) {
	c := mustLoad(t, "/lib/systemd/system/etcd.service", map[string]string{
		"etc/hostname": "db1.example.com\n",
		"lib/systemd/system/etcd.service": `[Unit]
ExecStart=/bin/false
[Service]
Environment=ETCD_NAME=%l "ETCD_DATA_DIR=/var/lib/my etcd" ETCD_KEY_FILE=/lost
EnvironmentFile=-/etc/default/%p
EnvironmentFile=-/etc/absent
ExecStart=/usr/bin/etcd --trusted-ca-file /replaced
`,
		"lib/systemd/system/etcd.service.d/10-tls.conf": "[Service]\nEnvironment=ETCD_AUTO_TLS=true\n",
		"etc/systemd/system/etcd.service.d/10-tls.conf": `[Service]
WorkingDirectory=/etc/etcd
ExecStart=
ExecStart=-/usr/bin/etcd $DAEMON_ARGS \
  # --peer-auto-tls \
  --cert-file "${DIR}/100%% $$.pem" \
  -client-cert-auth
`,
		"etc/systemd/system/etcd.service.d/notes.txt": "[Service]\nEnvironment=ETCD_PEER_AUTO_TLS=true\n",
		"etc/default/etcd":                            "DIR=ssl\nDAEMON_ARGS=\"--peer-cert-file p.pem\"\nETCD_KEY_FILE=key.pem\nexport ETCD_PEER_KEY_FILE=x\n",
	})
	expect(t, c, map[string]string{
		"name":             "ETCD_NAME=db1 @ etcd.service:4",
		"data-dir":         "ETCD_DATA_DIR=/var/lib/my etcd @ etcd.service:4",
		"key-file":         "ETCD_KEY_FILE=key.pem @ etcd:3",
		"cert-file":        "--cert-file=ssl/100% $.pem @ 10-tls.conf:6",
		"client-cert-auth": "--client-cert-auth=true @ 10-tls.conf:7",
		"peer-cert-file":   "--peer-cert-file=p.pem @ etcd:2",
	})
	for _, name := range []string{"trusted-ca-file", "auto-tls", "peer-auto-tls", "peer-key-file"} {
		if c.Text(name) != "" {
			t.Errorf("%s is set", c.Setting(name))
		}
	}
	if got := c.Path("key.pem"); got != filepath.Join(c.root, "etc/etcd/key.pem") {
		t.Error(got)
	}
}

func TestAUnitThatGoesThroughAShell(t *testing.T) {
	c := mustLoad(t, "/etcd.service", map[string]string{"etcd.service": `[Service]
Environment=URLS=https://10.0.0.1:2379
ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd --listen-client-urls=\"${URLS}\" --advertise-client-urls $URLS"`})
	if urls := c.URLs("listen-client-urls", "advertise-client-urls"); len(urls) != 2 || urls[0].Host != "10.0.0.1:2379" || urls[1].Host != urls[0].Host {
		t.Error(urls)
	}
}

func TestAnEnvironmentFile(t *testing.T) {
	text := `# A=b: c
  export ETCD_NAME = 'a "b" \c'
ETCD_CERT_FILE=/a\ b.pem # kept
; ETCD_KEY_FILE=no
ETCD_INITIAL_CLUSTER="a=https://a:2380,\
b=https://b:2380"

ETCD_DATA_DIR="\$x\y" z"
ETCD_TRUSTED_CA_FILE=
ETCDCTL_CERT=/admin.pem`
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
		expect(t, mustLoad(t, "/etcd.env", map[string]string{"etcd.env": saved}), map[string]string{
			"name":            `ETCD_NAME=a "b" \c @ etcd.env:2`,
			"cert-file":       "ETCD_CERT_FILE=/a b.pem # kept @ etcd.env:3",
			"key-file":        "ETCD_KEY_FILE= @ etcd.env",
			"initial-cluster": "ETCD_INITIAL_CLUSTER=a=https://a:2380,b=https://b:2380 @ etcd.env:5",
			"data-dir":        `ETCD_DATA_DIR=$x\yz" @ etcd.env:8`,
			"trusted-ca-file": "ETCD_TRUSTED_CA_FILE= @ etcd.env",
		})
	}
}

func TestAnyQuotedValueSurvivesAnEnvironmentFile(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	testkit.Property(t, 100, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("ab \t\n#;=$`'\"\\é"))).Draw(t, "value")
		c := newConfig("f", "")
		c.applyEnvFile("f", `A="`+escape.Replace(value)+"\"\nB=1\n", false)
		if b := c.environ["B"]; c.Getenv("A") != value || b.Value != "1" || b.Line != strings.Count(value, "\n")+2 {
			t.Fatalf("got %v", c.environ)
		}
	})
}

func TestAConfigurationFileReplacesEverythingElse(t *testing.T) {
	c := mustLoad(t, "/etcd.service", map[string]string{
		"etcd.service": "[Service]\nEnvironment=ETCD_NAME=lost\nExecStart=etcd --config-file /etcd.yml --peer-auto-tls\n",
		"etcd.yml": `listen-client-urls: https://10.0.0.1:2379
key-file: /misplaced.pem
discovery-srv:
client-transport-security: &tls
  cert-file: /a.pem
  client-cert-auth: Yes
peer-transport-security:
  <<: *tls
  allowed-cn: [a, b]
`,
	})
	expect(t, c, map[string]string{
		"name":                  "name:  @ etcd.yml",
		"discovery-srv":         "discovery-srv:  @ etcd.yml",
		"key-file":              "client-transport-security.key-file:  @ etcd.yml",
		"peer-cert-file":        "peer-transport-security.cert-file: /a.pem @ etcd.yml:5",
		"peer-client-cert-auth": "peer-transport-security.client-cert-auth: true @ etcd.yml:6",
		"peer-cert-allowed-cn":  "peer-transport-security.allowed-cn: a,b @ etcd.yml:9",
	})
	if len(c.Problems) != 2 || c.Problems[0].Setting.Label() != "key-file" || c.Problems[1].Setting.Label() != "--peer-auto-tls" {
		t.Errorf("%+v", c.Problems)
	}
	on := c.Gateway()
	if c.SetVersion(Version{3, 4}); !on || c.Gateway() {
		t.Error("with a configuration file the gateway is on, except in 3.4")
	}
}

func TestAStaticPod(t *testing.T) {
	c := mustLoad(t, "/etcd.yaml", map[string]string{"etcd.yaml": `kind: Pod
spec:
  containers:
  - {name: sidecar, command: [sleep, --name=no]}
  - command: [etcd]
    args:
    - --name=$(NODE)
    - --cert-file=/pki/etcd/server.crt
    env: [{name: NODE, value: cp1}]
    image: registry.example:5000/etcd:3.5.21-0@sha256:00
    volumeMounts: [{name: outer, mountPath: /pki}, {name: inner, mountPath: /pki/etcd}]
  volumes: [{name: outer, hostPath: {path: /a}}, {name: inner, hostPath: {path: /b}}]
`})
	expect(t, c, map[string]string{"name": "--name=cp1 @ etcd.yaml:7"})
	if got := c.Path(c.Text("cert-file")); got != filepath.Join(c.root, "b/server.crt") || c.Version != (Version{3, 5}) {
		t.Error(got, c.Version)
	}
}

func TestPathsStayInsideTheRoot(t *testing.T) {
	root := t.TempDir()
	testkit.Must(t, os.Symlink("/etc/real.pem", filepath.Join(root, "link.pem")))
	c := newConfig("", root)
	for _, path := range []string{"/link.pem", "/../../etc/real.pem"} {
		if got := c.Path(path); got != filepath.Join(root, "etc/real.pem") {
			t.Errorf("%s is %s", path, got)
		}
	}
}

func TestWhatEtcdRefuses(t *testing.T) {
	for unit, symptom := range map[string]string{
		"Environment=ETCD_NAME=a\nExecStart=etcd --name a":     "conflicting environment variable",
		"ExecStart=etcd --client-cert-auth true":               "is not a valid flag",
		"Environment=ETCD_CLIENT_CERT_AUTH=yes":                "invalid value",
		"ExecStart=etcd --data-dir d --client-cert-file c.pem": "flag provided but not defined: -client-cert-file",
	} {
		c := mustLoad(t, "/u", map[string]string{"u": "[Service]\n" + unit})
		if c.SetVersion(Version{3, 4}); len(c.Problems) != 1 || !c.Problems[0].Fatal || c.Problems[0].Symptom != symptom {
			t.Errorf("%s: %+v", unit, c.Problems)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "gives etcd no URL",
		"[etcd]\nhost1 ip=10.0.0.1\n":          "gives etcd no URL",
		"a: [":                                 "not valid YAML",
		"a:\n\tb: c":                           "f:2: not valid YAML: found character that cannot start any token\n  hint: indent with spaces",
		"kind: Pod\nspec: {containers: [{}]}":  "no container of this pod runs etcd",
		"ETCD_LISTEN_PEER_URLS=10.0.0.1:2380":  `f:1: ETCD_LISTEN_PEER_URLS holds "10.0.0.1:2380"`,
		"[Service]\nEnvironmentFile=/absent":   "f:2: cannot read the environment file",
		"[Service]\nExecStart=etcd --name 'a":  "close the quotes",
		"[Service]\nExecStart=docker run etcd": "runs in a container",
		"ETCD_CONFIG_FILE=/absent":             "f:1: cannot read etcd's configuration file",
		strings.Repeat("#", maxFileSize+1):     "larger than the limit",
	} {
		if _, err := load(t, "/f", map[string]string{"f": text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	if _, err := FromProcess(os.Getppid()); err == nil {
		t.Error("took another program for etcd")
	}
}

func FuzzFromFile(f *testing.F) {
	f.Add("[Service]\nEnvironment=A=b\nExecStart=sh -c 'etcd --cert-file ${A} \\\n $B'")
	f.Add("ETCD_CERT_FILE=\"a\\\nb\"'c'\nETCD_INITIAL_CLUSTER=a=https://a:1")
	f.Add("data-dir: x\nclient-transport-security: &a {cert-file: [a], <<: *a}")
	f.Add("kind: Pod\nspec: {containers: [{command: [etcd, --data-dir, x]}]}")
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		c, err := FromFile(testkit.WriteFile(t, root, "f", text), root)
		if err != nil {
			return
		}
		if path := c.Path(c.Text("cert-file")); !strings.HasPrefix(path, root) && !strings.Contains(text, "\x00") {
			t.Errorf("%q is outside the root", path)
		}
		for _, u := range c.URLs(urlFlags...) {
			_ = u.Hostname()
		}
	})
}

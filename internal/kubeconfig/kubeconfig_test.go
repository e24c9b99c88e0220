package kubeconfig_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/kubeconfig"
	"github.com/sanmint/sanmint/internal/testkit"
)

// The data are "ca", "cert" and "key".
const twoContexts = `# Kept by hand.
apiVersion: v1
clusters:
- cluster:
    server: https://other:6443
  name: other
- cluster:
    certificate-authority-data: Y2E=
    proxy-url: http://proxy:3128
    server: https://api:6443
  name: main
contexts:
- context: {cluster: other, user: guest}
  name: away
- context: {cluster: main, user: admin, namespace: "123"}
  name: home
current-context: home
users:
- name: guest
  user:
    client-certificate-data: b3RoZXI=
- name: admin
  user:
    client-certificate-data: Y2VydA==
    client-key-data: a2V5
`

const asJSON = `{"clusters": [{"name": "c", "cluster": {"server": "https://api:6443", "certificate-authority-data": "Y2E="}}],
"users": [{"name": "u", "user": {"client-certificate-data": "Y2VydA==", "client-key-data": "a2V5"}}]}`

func parse(t *testing.T, text string) *kubeconfig.Document {
	t.Helper()
	doc, err := kubeconfig.Parse([]byte(text))
	testkit.Must(t, err)
	return doc
}

func replace(t *testing.T, text string, credentials kubeconfig.Credentials) string {
	t.Helper()
	data, err := parse(t, text).Replace(credentials)
	testkit.Must(t, err)
	return string(data)
}

func TestParseReadsTheCurrentContext(t *testing.T) {
	want := kubeconfig.Credentials{Cert: []byte("cert"), Key: []byte("key"), CA: []byte("ca"), Server: "https://api:6443"}
	for name, text := range map[string]string{
		"plain":        twoContexts,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(twoContexts, "\n", "\r\n"),
		"JSON":         asJSON,
		"block scalar": strings.Replace(twoContexts, "Y2VydA==", "|\n      Y2Vy\n      dA==", 1),
		"alias":        "spare: &key a2V5\n" + strings.Replace(twoContexts, "a2V5", "*key", 1),
	} {
		if got := parse(t, text).Credentials; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %q", name, got)
		}
		renewed := kubeconfig.Credentials{Cert: []byte("cert2"), Key: []byte("key2"), CA: []byte("ca2"), Server: "https://[::1]:443"}
		if got := parse(t, replace(t, text, renewed)).Credentials; !reflect.DeepEqual(got, renewed) {
			t.Errorf("%s, replaced: %q", name, got)
		}
	}
}

func TestReplaceChangesNothingElse(t *testing.T) {
	if got := replace(t, twoContexts, kubeconfig.Credentials{Cert: []byte("new")}); got != strings.Replace(twoContexts, "Y2VydA==", "bmV3", 1) {
		t.Error(got)
	}
}

func TestAKeyFileStaysUntilThereIsANewKey(t *testing.T) {
	text := strings.Replace(twoContexts, "client-key-data: a2V5", "client-key: admin.key", 1)
	if key := parse(t, text).Key; key != nil {
		t.Errorf("the key is %q", key)
	}
	testkit.Contains(t, replace(t, text, kubeconfig.Credentials{Cert: []byte("new")}), "client-key: admin.key")
	if got := replace(t, text, kubeconfig.Credentials{Key: []byte("key")}); got != twoContexts {
		t.Error(got)
	}
}

func TestOtherFilesAreRefusedWithoutQuotingThem(t *testing.T) {
	for _, text := range []string{
		"", "a2V5", "[req]\na2V5 = 1\n", twoContexts + "\t: a2V5",
		strings.Replace(twoContexts, "client-certificate-data: Y2VydA==", "client-certificate: kubelet-client-current.pem", 1),
		strings.Replace(twoContexts, "Y2VydA==", "null", 1),
		strings.Replace(twoContexts, "current-context: home", "current-context: gone", 1),
		strings.Replace(asJSON, "{", `{"current-context": "gone", `, 1),
	} {
		if _, err := kubeconfig.Parse([]byte(text)); !errors.Is(err, kubeconfig.ErrNotEmbedded) {
			t.Errorf("%v for:\n%s", err, text)
		}
	}
	_, err := kubeconfig.Parse([]byte(strings.Replace(twoContexts, "a2V5", "a2V5!", 1)))
	if err == nil || !strings.Contains(err.Error(), "client-key-data is not base64") || strings.Contains(err.Error(), "a2V5") {
		t.Error(err)
	}
}

func TestAnyNameStaysText(t *testing.T) {
	data := rapid.SliceOfN(rapid.Byte(), 1, 200)
	name := rapid.OneOf(rapid.SampledFrom([]string{"null", "no", "1e3", "a: b", "#", "*a", "- a"}), rapid.StringMatching(`[ -~é]{1,12}`))
	testkit.Property(t, 200, func(t *rapid.T) {
		want := kubeconfig.Credentials{Cert: data.Draw(t, "cert"), Key: data.Draw(t, "key"), CA: data.Draw(t, "ca"), Server: name.Draw(t, "server")}
		text, err := kubeconfig.New(want, name.Draw(t, "cluster"), name.Draw(t, "user"))
		if err != nil {
			t.Fatal(err)
		}
		if doc, err := kubeconfig.Parse(text); err != nil || !reflect.DeepEqual(doc.Credentials, want) {
			t.Fatalf("%v for:\n%s", err, text)
		}
	})
}

// FuzzParse holds that a new key and its certificate always reach a file that was accepted.
func FuzzParse(f *testing.F) {
	f.Add(twoContexts)
	f.Add(asJSON)
	f.Add("x: &a Y2E=\nusers: [{user: {client-certificate-data: *a, client-key: f}}]")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := kubeconfig.Parse([]byte(text)); err != nil {
			return
		}
		want := kubeconfig.Credentials{Cert: []byte("new cert"), Key: []byte("new key")}
		data, err := parse(t, text).Replace(want)
		if err != nil {
			return
		}
		if got := parse(t, string(data)); !bytes.Equal(got.Cert, want.Cert) || !bytes.Equal(got.Key, want.Key) {
			t.Fatalf("it became:\n%s", data)
		}
	})
}

func TestASyntaxErrorGivesItsLineAndNoText(t *testing.T) {
	_, err := kubeconfig.Parse([]byte("users:\n- user:\n\tclient-key-data: hunter2\n"))
	if !errors.Is(err, kubeconfig.ErrNotEmbedded) || strings.Contains(err.Error(), "hunter2") {
		t.Fatal(err)
	}
	testkit.Contains(t, err.Error(), "line 3 is not valid YAML", "indent with spaces")
}

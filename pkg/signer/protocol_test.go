package signer

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sanmint/sanmint/internal/testkit"
)

func sampleRequest() Request {
	return Request{Name: "member-a", CSR: []byte{1}, PublicKey: []byte{2}, Spec: Spec{
		Subject:        []byte{3},
		DNSNames:       []string{"a.example.com"},
		IPAddresses:    []net.IP{net.ParseIP("10.0.0.1"), net.IPv6loopback},
		EmailAddresses: []string{"ops@example.com"},
		URIs:           []*url.URL{{Scheme: "spiffe", Host: "example.com", Path: "/a"}},
		KeyUsage:       x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		Usages:         []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageMicrosoftKernelCodeSigning},
		OtherUsages:    []asn1.ObjectIdentifier{{1, 2, 3}},
		Extensions:     []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 2, 4}, Critical: true, Value: []byte{4}}},
		NotBefore:      time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		NotAfter:       time.Date(2130, 1, 2, 3, 4, 5, 0, time.UTC),
	}}
}

// Plugins built elsewhere depend on these bytes.
func TestRequestOnTheWire(t *testing.T) {
	const want = `{"name":"member-a","csr":"AQ==","public_key":"Ag==","subject":"Aw==","dns_names":["a.example.com"],` +
		`"ip_addresses":["10.0.0.1","::1"],"email_addresses":["ops@example.com"],"uris":["spiffe://example.com/a"],"key_usage":5,` +
		`"extended_key_usages":["1.3.6.1.5.5.7.3.1","1.3.6.1.4.1.311.61.1.1","1.2.3"],` +
		`"extensions":[{"id":"1.2.4","critical":true,"value":"BA=="}],"not_before":"2030-01-02T03:04:05Z","not_after":"2130-01-02T03:04:05Z"}`
	request := sampleRequest()
	for field, value := range reflect.ValueOf(request.Spec).Fields() {
		if value.IsZero() {
			t.Errorf("the sample lacks %s, so nothing shows that it reaches a plugin", field.Name)
		}
	}
	if got, err := json.Marshal(encodeRequest(&request)); err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	var wire wireRequest
	if err := json.Unmarshal([]byte(want), &wire); err != nil {
		t.Fatal(err)
	}
	if got, err := wire.decode(); err != nil || !reflect.DeepEqual(got, request) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, request)
	}
}

func TestLastWordsAreTheLastLinesHoweverTheyAreSplit(t *testing.T) {
	testkit.Property(t, 100, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`[a-zé]{1,9}`), 1, 3*keptLines).Draw(t, "lines")
		var words lastWords
		for rest := strings.Join(lines, "\r\n") + "\n"; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			fmt.Fprint(&words, rest[:size])
			rest = rest[size:]
		}
		want := "; it last said:\n  | " + strings.Join(lines[max(0, len(lines)-keptLines):], "\n  | ")
		if got := words.String(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

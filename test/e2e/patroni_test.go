package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

func TestPatroniExampleWithAuthOn(t *testing.T) {
	members := map[string]string{"pg1": "192.0.2.11", "pg2": "192.0.2.12", "witness": "192.0.2.13"}
	sanmint := testkit.Sanmint(t)
	if !testkit.InNamespace(t, members["pg1"], members["pg2"], members["witness"]) {
		return
	}
	// On one machine, a peer would come from the address that it dials, and fail etcd's source check.
	for _, address := range members {
		testkit.Run(t, "", testkit.Program(t, "ip"), "route", "replace", "table", "local", "local", address, "dev", "lo", "src", "127.0.0.1")
	}
	dir := t.TempDir()
	testkit.Run(t, testkit.Root(), sanmint, "issue", "-i", "examples/inventory/patroni.ini", "--profile", "examples/profiles/patroni.yml", "-d", dir)
	files := func(host, ca, stem string) etcdtest.TLS {
		tree := filepath.Join(dir, "hosts", host)
		return etcdtest.TLS{CA: filepath.Join(tree, ca), Cert: filepath.Join(tree, stem+".crt"), Key: filepath.Join(tree, stem+".key")}
	}
	root, patroni := files("pg1", "etcd/ca.crt", "etcd/root"), files("pg3", "patroni/etcd-ca.crt", "patroni/etcd-client")

	for _, version := range testkit.EtcdVersions {
		t.Run(version, func(t *testing.T) {
			var configs []etcdtest.Config
			for host, address := range members {
				server := files(host, "etcd/ca.crt", "etcd/server")
				configs = append(configs, etcdtest.Config{Version: version, Name: host, Address: address, Server: server, Peer: server})
			}
			cluster := etcdtest.Start(t, configs...)
			for _, command := range []string{
				"user add root --no-password", "role add root", "user grant-role root root", "user add patroni:secret", "role add patroni",
				"role grant-permission patroni --prefix readwrite /service/", "user grant-role patroni patroni", "auth enable",
				"put /service/pg/leader pg1", // as root, by the certificate's CN alone
			} {
				if result := cluster[0].Etcdctl(root, strings.Fields(command)...); result.Code != 0 {
					t.Fatalf("%s: %s", command, result.Output())
				}
			}
			status, reply := patroniRead(t, cluster[0], patroni)
			if status != http.StatusOK || !strings.Contains(reply, base64.StdEncoding.EncodeToString([]byte("pg1"))) {
				t.Errorf("Patroni gets %d %s", status, reply)
			}
			if status, reply = patroniRead(t, cluster[0], root); status != http.StatusBadRequest || !strings.Contains(reply, "CommonName of client") {
				t.Errorf("a certificate with a CN gets %d %s", status, reply)
			}
			if cluster[0].Etcdctl(patroni, "get", "/service/pg/leader").Code == 0 {
				t.Error("Patroni's certificate reads a key without the password")
			}
		})
	}
}

// patroniRead logs in through the gateway and reads the leader key, as Patroni does.
func patroniRead(t *testing.T, member *etcdtest.Member, as etcdtest.TLS) (status int, reply string) {
	t.Helper()
	status, reply, err := member.Post(as, "/v3/auth/authenticate", `{"name": "patroni", "password": "secret"}`)
	testkit.Must(t, err)
	var login struct{ Token string }
	if status != http.StatusOK || json.Unmarshal([]byte(reply), &login) != nil {
		return status, reply
	}
	pair, err := tls.LoadX509KeyPair(as.Cert, as.Key)
	testkit.Must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(testkit.ReadFile(t, as.CA)))
	body := `{"key": "` + base64.StdEncoding.EncodeToString([]byte("/service/pg/leader")) + `"}`
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, member.ClientURL+"/v3/kv/range", strings.NewReader(body))
	testkit.Must(t, err)
	request.Header.Set("Authorization", login.Token)
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	testkit.Must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return response.StatusCode, string(data)
}

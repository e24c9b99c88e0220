package etcdtest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/testkit"
)

const requestTimeout = 10 * time.Second

// Etcdctl runs etcdctl against the member, whatever its exit status. A call that is meant to fail
// ends sooner with "--command-timeout=1s" among the arguments.
func (m *Member) Etcdctl(as TLS, args ...string) testkit.Result {
	m.tb.Helper()
	command := []string{
		testkit.Program(m.tb, "etcdctl"), "--endpoints=" + m.ClientURL,
		"--dial-timeout=" + requestTimeout.String(), "--command-timeout=" + requestTimeout.String(),
	}
	if as.CA != "" {
		command = append(command, "--cacert="+as.CA)
	}
	if as.Cert != "" {
		command = append(command, "--cert="+as.Cert, "--key="+as.Key)
	}
	env := []string{"ETCDCTL_API=3", "NO_PROXY=*", "no_proxy=*"}
	return testkit.Command{Args: append(command, args...), Env: env}.Try(m.tb)
}

// Post sends JSON to a path of the HTTP gateway, such as /v3/kv/range, over a new connection.
func (m *Member) Post(as TLS, path, body string) (status int, reply string, err error) {
	return as.Request(http.MethodPost, m.ClientURL+path, body)
}

// Health asks once whether the member is healthy. It needs no gateway.
func (m *Member) Health(as TLS) error {
	status, reply, err := as.Request(http.MethodGet, m.ClientURL+"/health", "")
	if err == nil && !strings.Contains(reply, `"health":"true"`) {
		return fmt.Errorf("%d %s", status, reply)
	}
	return err
}

// Request makes one HTTP/1.1 request over a new connection, with the files as they are now.
func (t TLS) Request(method, url, body string) (status int, reply string, err error) {
	config, err := t.config()
	if err != nil {
		return 0, "", err
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	client := http.Client{Timeout: requestTimeout, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if t.CA != "" {
		bundle, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, err
		}
		config.RootCAs.AppendCertsFromPEM(bundle)
	}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, err
		}
		// Sent even when the server names other CAs, as etcd's own client does.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	dt "github.com/sanmint/sanmint/internal/doctor/doctortest"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

// Under a warning etcd runs. These tests show the harm, and that the fix ends it.

func TestDoctorWarnsBeforeExpiry(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		w.ca.Leaf("server1", dt.Days(-360, 5))
		w.cluster.Start()
		w.cluster.WaitHealthy()
		client, err := tls.LoadX509KeyPair(w.client.Cert, w.client.Key)
		testkit.Must(t, err)
		config := &tls.Config{
			RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{client},
			Time: func() time.Time { return time.Now().AddDate(0, 0, 7) },
		}
		config.RootCAs.AddCert(w.ca.Certificate)
		dialNextWeek := func() error {
			conn, err := tls.Dial("tcp", strings.TrimPrefix(w.patient.ClientURL, "https://"), config)
			if err != nil {
				return err
			}
			return conn.Close()
		}
		testkit.Contains(t, fmt.Sprint(dialNextWeek()), outOfDate)
		w.heal(w.probe("expires-soon", "--config", unitOf(t, w.patient))[0])
		testkit.Must(t, dialNextWeek())
	})
}

// admitsStrangers reports whether a client with no certificate can read.
func (w *ward) admitsStrangers() bool {
	status, _, _ := etcdtest.TLS{CA: w.ca.Cert}.Request(http.MethodGet, w.patient.ClientURL+"/version", "")
	return status == http.StatusOK
}

func TestDoctorWarnsOfAFlagThatEtcdIgnores(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		m := w.patient
		settings := w.configFile() + fmt.Sprintf("enable-grpc-gateway: true\nclient-transport-security:\n  cert-file: %q\n  key-file: %q\n", m.Server.Cert, m.Server.Key)
		w.write("etcd.yml", settings)
		m.Args = []string{"--config-file=" + filepath.Join(w.ca.Dir, "etcd.yml"), "--trusted-ca-file=" + w.ca.Cert}
		m.Start()
		m.WaitHealthy()
		before := w.admitsStrangers()
		w.operator = func() { w.write("etcd.yml", settings, fmt.Sprintf("  trusted-ca-file: %q\n", w.ca.Cert)) } // "put what you meant in it"
		w.heal(w.probe("ignored-setting", "--config", unitOf(t, m))[0])
		if after := w.admitsStrangers(); !before || after {
			t.Errorf("a client with no certificate got in: %v before the fix, %v after", before, after)
		}
	})
}

func TestDoctorWarnsOfCertificatesThatEtcdDoesNotUse(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		m, secure := w.patient, w.patient.ClientURL
		m.ClientURL = strings.Replace(secure, "https", "http", 1)
		m.SetFlags("--listen-client-urls="+m.ClientURL, "--advertise-client-urls="+m.ClientURL)
		m.Start()
		m.WaitHealthy()
		before := w.admitsStrangers()
		f := w.probe("tls-unused", "--config", unitOf(t, m))[0]
		testkit.Contains(t, m.Log(), f.Symptom)
		m.ClientURL = secure
		w.heal(f)
		if after := w.admitsStrangers(); !before || after {
			t.Errorf("a client with no certificate got in: %v before the fix, %v after", before, after)
		}
	})
}

func TestDoctorWarnsOfSettingsEditedSinceTheStart(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		m := w.patient
		m.Start()
		m.WaitHealthy()
		m.ClientURL = fmt.Sprintf("https://localhost:%d", m.ClientPort)
		next := w.ca.Leaf("next", dt.Names("localhost", "127.0.0.1"))
		m.SetFlags("--cert-file="+next.Cert, "--key-file="+next.Key)
		testkit.Contains(t, w.complaint(), "wanted to match localhost")
		w.heal(w.probe("other-certificate-served", "--endpoint", m.Flag("--advertise-client-urls"), "--config", unitOf(t, m))[0])
	})
}

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/sanmint/sanmint/internal/doctor/doctortest"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/testkit"
)

// From outside, or in one log, some causes do not show. The fix is then the next thing to look at, and
// these tests follow it to the end.

// follow pastes a fix that runs doctor on the patient's machine, and expects it to name the rule.
func (w *ward) follow(f finding.Finding, rule string) finding.Finding {
	w.t.Helper()
	journal := testkit.WriteFile(w.t, w.t.TempDir(), "journal", w.patient.Log())
	findings := findingsOf(w.t, w.shell(fmt.Sprintf(`pidof() { echo %d; }
journalctl() { cat %s; }
sanmint() { command sanmint "$@" --json --resolve=off; }
%s`, w.patient.PID(), finding.Command(journal), f.Fix)))
	expectRules(w.t, findings, rule)
	return findings[0]
}

// heal applies a fix to the patient, and expects etcd to work and doctor to agree.
func (w *ward) heal(f finding.Finding) {
	w.t.Helper()
	if w.apply(w.patient, f.Fix) {
		w.patient.Stop()
		w.patient.Start()
	}
	w.await("etcd to work", func() bool { return w.complaint() == "" })
	w.probe("", append(append(w.liveFlags(), "--"), w.patient.Args...)...)
}

func TestDoctorTracesAFailingGateway(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		w.patient.SetFlags("--client-crl-file=" + w.ca.CRL("ca.crl", w.ca.Leaf("server1")))
		w.cluster.Start()
		w.cluster.WaitHealthy()
		testkit.Contains(t, w.complaint(), "503")
		w.heal(w.follow(w.probe("gateway-failed", w.liveFlags()...)[0], "revoked"))
	})
}

func TestDoctorTracesARefusedClient(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		w.patient.SetFlags("--client-crl-file=" + w.ca.CRL("ca.crl", w.ca.Leaf("client", dt.ClientOnly)))
		w.patient.Client = w.patient.Server
		w.cluster.Start()
		w.cluster.WaitHealthy()
		w.awaitSymptom(" revoked")
		w.heal(w.follow(w.probe("client-rejected", w.liveFlags()...)[0], "revoked"))
	})
}

func TestDoctorTracesAMemberThatIsDown(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		w.patient.SetFlags("--peer-key-file=" + w.client.Key)
		w.cluster.Start()
		w.patient.WaitExit()
		told := w.patient.Etcdctl(w.client, "get", "x", "--command-timeout=1s").Output()
		testkit.Contains(t, told, "context deadline exceeded")
		expectRules(t, explainLog(t, told), "unreachable")

		next := w.follow(w.probe("unreachable", w.liveFlags()...)[0], "key-mismatch")
		testkit.Contains(t, next.Fix, "if etcd is not running, use --config")
		w.heal(w.probe("key-mismatch", "--config", unitOf(t, w.patient))[0])
	})
}

func TestDoctorTracesABadCertificate(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		w.ca.Leaf("server1", dt.Names("127.0.0.9"))
		w.cluster.Start()
		w.awaitSymptom("remote error: tls: bad certificate")
		own := explainLog(t, w.patient.Log())
		expectRules(t, own, "bad-certificate")
		testkit.Contains(t, own[0].Fix, "give the other end's log")
		others := explainLog(t, w.complaint())
		expectRules(t, others, "name-not-covered")
		w.heal(w.follow(others[0], "name-not-covered"))
	})
}

func TestDoctorTracesAGatewayThatItCannotTry(t *testing.T) {
	onEachEtcdVersion(t, func(t *testing.T, version string) {
		w := newWard(t, version, 1)
		server := w.ca.Leaf("server1", dt.ServerOnly)
		w.cluster.Start()
		w.cluster.WaitHealthy()
		testkit.Contains(t, w.complaint(), "503")
		f := w.probe("gateway-suspect", "--endpoint", w.patient.ClientURL)[0]
		f.Fix = strings.Replace(f.Fix, "DIR FILE", finding.Command(w.ca.Dir, filepath.Base(server.Cert)), 1)
		w.heal(f)
	})
}

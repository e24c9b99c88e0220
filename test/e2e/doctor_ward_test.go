package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/doctor/doctortest"
	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

// ward is a real etcd cluster for doctor to examine. Its first member is the patient. The files lie in a
// directory whose name breaks any fix that does not quote it.
type ward struct {
	t       *testing.T
	ca      *doctortest.Issuer
	client  etcdtest.TLS
	cluster etcdtest.Cluster
	patient *etcdtest.Member
	dns     *dnstest.Server
	zone    []string
	live    bool // doctor also gets the endpoint and the client's files
	unit    bool // doctor gets the settings as a systemd unit, and not as flags
	// How the gateway answers when all is well, if not with 200.
	gatewayStatus int
	shellPrelude  string // runs before a fix, and stands for the operator's part in it
	operator      func() // the same, where a shell cannot do it
}

func newWard(t *testing.T, version string, members int, adjust ...func(i int, config *etcdtest.Config)) *ward {
	t.Helper()
	w := &ward{t: t, ca: doctortest.NewCA(t, filepath.Join(t.TempDir(), `it's a "$dir"`), "ca"), gatewayStatus: http.StatusOK}
	w.client = w.ca.Leaf("client", doctortest.ClientOnly, doctortest.Names()).TLS
	var configs []etcdtest.Config
	for i := range members {
		number := strconv.Itoa(i + 1)
		config := etcdtest.Config{
			Version: version, Server: w.ca.Leaf("server" + number).TLS, Peer: w.ca.Leaf("peer" + number).TLS, Client: w.client,
			Flags: []string{"--heartbeat-interval=50", "--election-timeout=500"},
		}
		for _, change := range adjust {
			change(i, &config)
		}
		configs = append(configs, config)
	}
	w.cluster = etcdtest.New(t, configs...)
	w.patient = w.cluster[0]
	return w
}

// complaint returns what a client of the patient is told, or "" when both its port and its gateway work.
func (w *ward) complaint() string {
	status, reply, err := w.patient.Post(w.client, "/v3/kv/range", `{"key":"eA=="}`)
	if err != nil {
		return err.Error()
	}
	if status != w.gatewayStatus {
		return fmt.Sprintf("%d %s", status, reply)
	}
	if err := w.patient.Health(w.client); err != nil {
		return err.Error()
	}
	return ""
}

func (w *ward) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("waited in vain for %s; a client is told: %s", what, w.complaint())
		}
	}
}

// awaitSymptom returns the logs and the client's errors once they hold one of the texts, which "|" separates.
func (w *ward) awaitSymptom(texts string) string {
	w.t.Helper()
	var told sync.Map
	var asking sync.Mutex // a cluster without a leader keeps a client waiting, which must not hold the test up
	var evidence string
	w.await(texts, func() bool {
		if asking.TryLock() {
			as := w.client
			go func() {
				defer asking.Unlock()
				_, reply, err := w.patient.Post(as, "/v3/kv/range", `{"key":"eA=="}`)
				told.Store("last", fmt.Sprintln(reply, err))
			}()
		}
		last, _ := told.Load("last")
		evidence = fmt.Sprintln(last)
		for _, m := range w.cluster {
			evidence += m.Log()
		}
		return slices.ContainsFunc(strings.Split(texts, "|"), func(text string) bool { return strings.Contains(evidence, text) })
	})
	return evidence
}

func runDoctor(t *testing.T, command testkit.Command) []finding.Finding {
	t.Helper()
	command.Args = append([]string{testkit.Sanmint(t), "doctor", "--json"}, command.Args...)
	return findingsOf(t, command)
}

func findingsOf(t *testing.T, command testkit.Command) []finding.Finding {
	t.Helper()
	result := command.Try(t)
	var report struct{ Findings []finding.Finding }
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || report.Findings == nil {
		t.Fatalf("%q: %v\n%s", command.Args, err, result.Output())
	}
	if want := map[bool]int{true: 1}[finding.HasError(report.Findings)]; result.Code != want {
		t.Fatalf("exit status %d, want %d:\n%s", result.Code, want, result.Output())
	}
	return report.Findings
}

func explainLog(t *testing.T, log string) []finding.Finding {
	t.Helper()
	return runDoctor(t, testkit.Command{Args: []string{"--log", "-", "--resolve=off"}, Stdin: log})
}

func expectRules(t *testing.T, findings []finding.Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, f.Rule)
	}
	if !slices.Equal(slices.Compact(got), want) {
		t.Fatalf("got %v, want %v:\n%+v", got, want, findings)
	}
}

func (w *ward) dnsFlags() []string {
	if w.dns == nil {
		return []string{"--resolve=off"}
	}
	return nil // inside a namespace, the system's resolver is the ward's
}

func (w *ward) liveFlags() []string {
	return []string{"--endpoint", w.patient.ClientURL, "--cacert", w.client.CA, "--cert", w.client.Cert, "--key", w.client.Key}
}

func (w *ward) examine(m *etcdtest.Member) []finding.Finding {
	w.t.Helper()
	args := append(w.dnsFlags(), "--etcd-version", m.Version)
	if w.live && m == w.patient {
		args = append(args, w.liveFlags()...)
	}
	if w.unit {
		return runDoctor(w.t, testkit.Command{Args: append(args, "--config", unitOf(w.t, m))})
	}
	return runDoctor(w.t, testkit.Command{Args: slices.Concat(args, []string{"--"}, m.Args), Env: m.Env})
}

func unitOf(t *testing.T, m *etcdtest.Member) string {
	t.Helper()
	return testkit.WriteFile(t, t.TempDir(), "etcd.service",
		fmt.Sprintf("[Service]\nEnvironment=%s\nExecStart=etcd %s\n", finding.Command(m.Env...), finding.Command(m.Args...)))
}

func (w *ward) shell(script string) testkit.Command {
	path := "PATH=" + filepath.Dir(testkit.Sanmint(w.t)) + ":" + os.Getenv("PATH")
	return testkit.Command{Args: []string{"sh", "-ec", w.shellPrelude + script}, Dir: w.t.TempDir(), Env: []string{path}}
}

// apply pastes a fix into a shell, and then does what its comments say.
func (w *ward) apply(m *etcdtest.Member, fix string) (restart bool) {
	w.t.Helper()
	w.shell(fix).Run(w.t)
	if w.operator != nil {
		w.operator()
	}
	for _, edit := range regexp.MustCompile(`(?m)^# in (.+?), (set|add|remove) (.*)$`).FindAllStringSubmatch(fix, -1) {
		switch place, verb, text := edit[1], edit[2], edit[3]; {
		case place == "DNS" && verb == "add":
			w.setZone(append(w.zone, text)...)
		case place == "DNS":
			w.setZone(slices.DeleteFunc(w.zone, func(record string) bool { return record == text })...)
		case place == "the client's options":
			name, value, _ := strings.Cut(text, "=")
			*map[string]*string{"--cert": &w.client.Cert, "--key": &w.client.Key, "--cacert": &w.client.CA}[name] = value
		case verb == "set":
			m.SetFlags(text)
		default:
			m.RemoveFlags(text)
			m.Env = slices.DeleteFunc(m.Env, func(variable string) bool { return strings.HasPrefix(variable, text+"=") })
		}
	}
	return strings.Contains(fix, "# then restart etcd")
}

func (w *ward) setZone(records ...string) {
	w.zone = records
	w.dns.SetZone(strings.Join(records, "\n"))
}

// cure is the whole story: etcd fails with the symptom, doctor names the rule from the settings and from
// the log, its fix is applied, etcd works, and doctor finds nothing.
func (w *ward) cure(rule, symptom, logRule string) {
	w.t.Helper()
	if !w.patient.Running() {
		w.cluster.Start()
	}
	evidence := w.awaitSymptom(symptom)
	expectRules(w.t, w.examine(w.patient), rule)
	explained := explainLog(w.t, evidence)
	if logRule != "" && !slices.ContainsFunc(explained, func(f finding.Finding) bool { return f.Rule == logRule }) {
		w.t.Fatalf("the log does not give %s, but %+v", logRule, explained)
	}

	restart := false
	for _, m := range w.cluster {
		for _, f := range w.examine(m) {
			restart = w.apply(m, f.Fix) || restart || !m.Running()
		}
	}
	// A first boot is the harder case, and a failed one has left data behind.
	if restart = restart || w.dns != nil; restart {
		for _, m := range w.cluster {
			m.Wipe()
		}
		w.cluster.Start()
	}
	w.await("etcd to work", func() bool {
		for _, m := range w.cluster {
			if !m.Running() { // it was still on its way out when the fix was applied
				m.Start()
			}
		}
		return w.complaint() == ""
	})
	if restart {
		expectRules(w.t, explainLog(w.t, w.patient.Log()))
	}
	for _, m := range w.cluster {
		expectRules(w.t, w.examine(m))
	}
}

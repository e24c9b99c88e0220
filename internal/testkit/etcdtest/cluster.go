// Package etcdtest runs real etcd members and clusters on loopback, for tests.
//
//	cluster := etcdtest.Start(t, etcdtest.FromDir("3.6", dir, "etcd1", "etcd2", "etcd3")...)
//	load := cluster.Load(etcdtest.Files(dir, "admin-etcd1"))
//	cluster[0].Restart()
//	load.Verify()
//
// Peers that listen on 127.0.0.x reach each other from 127.0.0.1, which their certificates must hold.
package etcdtest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

// TLS names the files of one identity. The zero value means plain HTTP.
type TLS struct{ CA, Cert, Key string }

// Files returns ca.pem, NAME.pem and NAME-key.pem in dir, for a name such as "member-etcd1".
func Files(dir, name string) TLS {
	return TLS{filepath.Join(dir, "ca.pem"), filepath.Join(dir, name+".pem"), filepath.Join(dir, name+"-key.pem")}
}

// Config describes one member.
type Config struct {
	Version string // one of testkit.EtcdVersions
	Name    string // default etcd1, etcd2, …
	Address string // the IP address to listen on; default 127.0.0.1
	Host    string // the name or address that is advertised and dialled; default Address

	Server TLS // the client port; a CA also turns client certificates on
	Peer   TLS // the peer port, likewise
	Client TLS // what health checks present; default Server

	Flags []string // "--name=value" each; they replace the harness's flags of the same name
	Env   []string
}

// FromDir describes a member for each host, with the files that the etcd profile writes to dir.
func FromDir(version, dir string, hosts ...string) []Config {
	var configs []Config
	for _, host := range hosts {
		member := Files(dir, "member-"+host)
		configs = append(configs, Config{Version: version, Name: host, Server: member, Peer: member, Client: Files(dir, "admin-"+host)})
	}
	return configs
}

// Cluster is the members, in the order of their configs.
type Cluster []*Member

// New prepares a cluster without starting it. With --discovery-srv among a member's Flags, it gets no
// --initial-cluster.
func New(tb testing.TB, configs ...Config) Cluster {
	tb.Helper()
	var cluster Cluster
	for _, config := range configs {
		cluster = append(cluster, newMember(tb, config, len(cluster)))
	}
	for _, m := range cluster {
		m.setCluster(cluster)
	}
	return cluster
}

// Start starts a cluster and waits until every member is healthy. It is stopped when the test ends.
func Start(tb testing.TB, configs ...Config) Cluster {
	tb.Helper()
	cluster := New(tb, configs...)
	cluster.Start()
	cluster.WaitHealthy()
	return cluster
}

// Start starts every member, and waits for none.
func (c Cluster) Start() {
	for _, m := range c {
		m.Start()
	}
}

// Stop kills every member.
func (c Cluster) Stop() {
	for _, m := range c {
		m.Kill()
	}
}

// WaitHealthy waits for every member.
func (c Cluster) WaitHealthy() {
	c[0].tb.Helper()
	for _, m := range c {
		m.WaitHealthy()
	}
}

// Join adds a member to the running cluster, and returns the larger cluster once that member is healthy.
func (c Cluster) Join(config Config) Cluster {
	first := c[0]
	first.tb.Helper()
	m := newMember(first.tb, config, len(c))
	// etcd refuses a new member until the others have been connected for five seconds.
	first.wait("the new member is accepted", func() error {
		result := first.Etcdctl(first.Client, "member", "add", m.Name, "--peer-urls="+m.PeerURL)
		if result.Code != 0 && !strings.Contains(result.Output(), "already exists") {
			return fmt.Errorf("%s", result.Output())
		}
		return nil
	})
	larger := append(slices.Clone(c), m)
	m.setCluster(larger)
	m.SetFlags("--initial-cluster-state=existing")
	m.Start()
	m.WaitHealthy()
	return larger
}

func newMember(tb testing.TB, config Config, index int) *Member {
	tb.Helper()
	config.Name = cmp.Or(config.Name, fmt.Sprintf("etcd%d", index+1))
	config.Address = cmp.Or(config.Address, "127.0.0.1")
	config.Host = cmp.Or(config.Host, config.Address)
	config.Client = cmp.Or(config.Client, config.Server)
	m := &Member{
		Config: config, tb: tb, program: testkit.Program(tb, "etcd-"+config.Version),
		DataDir: filepath.Join(tb.TempDir(), "data"), ClientPort: FreePort(tb), PeerPort: FreePort(tb),
	}
	m.ClientURL, m.PeerURL = config.Server.url(m.Host, m.ClientPort), config.Peer.url(m.Host, m.PeerPort)
	m.SetFlags(
		"--name="+m.Name, "--data-dir="+m.DataDir, "--unsafe-no-fsync", "--logger=zap",
		"--listen-client-urls="+config.Server.url(m.Address, m.ClientPort), "--advertise-client-urls="+m.ClientURL,
		"--listen-peer-urls="+config.Peer.url(m.Address, m.PeerPort), "--initial-advertise-peer-urls="+m.PeerURL,
	)
	m.SetFlags(config.Server.flags("--")...)
	m.SetFlags(config.Peer.flags("--peer-")...)
	m.SetFlags(config.Flags...)
	tb.Cleanup(m.finish)
	return m
}

func (m *Member) setCluster(cluster Cluster) {
	if m.Flag("--discovery-srv") != "" || m.Flag("--initial-cluster") != "" {
		return
	}
	var peers []string
	for _, peer := range cluster {
		peers = append(peers, peer.Name+"="+peer.PeerURL)
	}
	m.SetFlags("--initial-cluster=" + strings.Join(peers, ","))
}

func (t TLS) url(host string, port int) string {
	if t.Cert == "" {
		return "http://" + net.JoinHostPort(host, strconv.Itoa(port))
	}
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

func (t TLS) flags(prefix string) []string {
	var flags []string
	if t.Cert != "" {
		flags = append(flags, prefix+"cert-file="+t.Cert, prefix+"key-file="+t.Key)
	}
	if t.CA != "" {
		flags = append(flags, prefix+"trusted-ca-file="+t.CA, prefix+"client-cert-auth")
	}
	return flags
}

// FreePort returns a TCP port that stays this test's until it ends, even while nothing listens on it.
// It lies below the range that the kernel hands out, and the UDP port of the same number is held as a
// lock against other test processes.
func FreePort(tb testing.TB) int {
	tb.Helper()
	for range 1000 {
		port := 12000 + rand.IntN(20000)
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		lock, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		tb.Cleanup(func() { lock.Close() })
		if trial, err := net.Listen("tcp", address); err == nil {
			trial.Close()
			return port
		}
	}
	tb.Fatal("no free port")
	return 0
}

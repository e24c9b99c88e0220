package resolve

import (
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/internal/testkit/dnstest"
)

const zone = `
	dual.test AAAA fd00::1
	dual.test A 10.0.0.10
	dual.test A 10.0.0.9
	six.test AAAA fd00::6
	text.test TXT "no address"
	www.test CNAME Edge.test
	edge.test CNAME dual.test
	dangling.test CNAME gone.test
	loop.test CNAME pool.test
	pool.test CNAME loop.test
	9.0.0.10.in-addr.arpa PTR Dual.test
	db.corp.test A 10.1.0.1
	dual.test.corp.test A 10.1.0.2
	_etcd-server-ssl._tcp.a.test SRV 0 0 2380 Two.a.test
	_etcd-server-ssl._tcp.a.test SRV 0 0 2381 one.a.test
	_etcd-server-prod._tcp.a.test SRV 0 0 2380 old.a.test
	_etcd-server-ssl-prod._tcp.a.test SRV 0 0 0 .`

const dual = "[10.0.0.9 10.0.0.10 fd00::1]"

func open(t *testing.T, o Options) *Resolver {
	t.Helper()
	r, err := New(o)
	testkit.Must(t, err)
	return r
}

func expect(t *testing.T, r *Resolver, name string, status Status, addrs string) {
	t.Helper()
	got := r.Addresses(t.Context(), []string{name})[name]
	if got.Status != status || fmt.Sprint(got.Addrs) != addrs {
		t.Errorf("%s: got %v, want %v %s", name, got, status, addrs)
	}
}

func numbered(count int) (names []string, zone string) {
	for i := range count {
		names = append(names, fmt.Sprintf("h%d.test", i))
		zone += fmt.Sprintf("h%d.test A 10.0.%d.%d\n", i, i/256, i%256)
	}
	return names, zone
}

func TestAnswersDoNotDependOnTheServersQuirks(t *testing.T) {
	for name, behaviour := range map[string]dnstest.Behaviour{
		"plain": dnstest.Answer, "truncates": dnstest.Truncate, "no EDNS": dnstest.RejectEDNS, "does not chase": dnstest.NoChase,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := dnstest.Start(t, zone)
			server.Set(behaviour)
			r := open(t, Options{Server: server.Addr})
			expect(t, r, "DUAL.test", Found, dual)
			expect(t, r, "six.test.", Found, "[fd00::6]")
			expect(t, r, "www.test", Found, dual)
			expect(t, r, "text.test", NoData, "[]")
			expect(t, r, "gone.test", NXDomain, "[]")
			expect(t, r, "dangling.test", NXDomain, "[]")
			expect(t, r, "loop.test", ServFail, "[]")
		})
	}
}

func TestFailuresAreToldApart(t *testing.T) {
	t.Parallel()
	for behaviour, want := range map[dnstest.Behaviour]Status{
		dnstest.Fail: ServFail, dnstest.Refuse: ServFail, dnstest.Drop: Timeout, dnstest.DropAAAA: Timeout,
	} {
		server := dnstest.Start(t, zone)
		server.Set(behaviour)
		budget := time.Minute
		if want == Timeout {
			budget = 200 * time.Millisecond
		}
		expect(t, open(t, Options{Server: server.Addr, Budget: budget}), "dual.test", want, "[]")
	}
}

func TestALostPacketIsSentAgain(t *testing.T) {
	t.Parallel()
	server := dnstest.Start(t, zone)
	server.Set(dnstest.DropFirst)
	expect(t, open(t, Options{Server: server.Addr}), "dual.test", Found, dual)
}

func TestAnEC2NameHasTwoSides(t *testing.T) {
	const name = "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com"
	for _, addr := range []string{"172.31.0.7", "203.0.113.7"} {
		expect(t, open(t, Options{Server: dnstest.Start(t, name+" A "+addr).Addr}), name, Found, "["+addr+"]")
	}
}

func TestALongAnswerComesWhole(t *testing.T) {
	var many strings.Builder
	for i := range 200 {
		fmt.Fprintf(&many, "many.test A 10.0.0.%d\n", i)
	}
	r := open(t, Options{Server: dnstest.Start(t, many.String()).Addr})
	if got := r.Addresses(t.Context(), []string{"many.test"})["many.test"]; len(got.Addrs) != 200 {
		t.Errorf("got %d of 200 addresses: %v", len(got.Addrs), got.Status)
	}
}

func TestEachNameIsAskedOnce(t *testing.T) {
	server := dnstest.Start(t, zone)
	r := open(t, Options{Server: server.Addr})
	names := slices.Repeat([]string{"dual.test", "Dual.Test"}, 100)
	r.Addresses(t.Context(), names)
	expect(t, r, "dual.test", Found, dual)
	// A and AAAA, each of which a stalled machine may send twice.
	if got := server.Queries("dual.test"); got < 2 || got > 4 {
		t.Errorf("%d queries", got)
	}
}

func TestADeadResolverIsWaitedForOnce(t *testing.T) {
	t.Parallel()
	server := dnstest.Start(t, "")
	server.Set(dnstest.Drop)
	r := open(t, Options{Server: server.Addr, Budget: 300 * time.Millisecond})
	names, _ := numbered(2000)
	for name, answer := range r.Addresses(t.Context(), names) {
		if answer.Status != Timeout {
			t.Fatalf("%s %v", name, answer.Status)
		}
	}
	if d := r.EtcdDiscovery(t.Context(), "a.test", ""); d.SecureStatus != Timeout || server.Queries(d.SecureName) > 0 {
		t.Errorf("asked on after the budget was spent: %+v", d)
	}
	if got, oneWave := server.Queries(""), namesInFlight*2*2; got == 0 || got > 2*oneWave {
		t.Errorf("%d queries, where one wave has %d", got, oneWave)
	}
}

func TestAResolverThatAnswersIsNotCutOff(t *testing.T) {
	t.Parallel()
	names, zone := numbered(20 * namesInFlight)
	server := dnstest.Start(t, zone)
	server.Delay(200 * time.Millisecond) // 4 s for all
	server.Set(dnstest.Drop, names[0])
	for name, answer := range open(t, Options{Server: server.Addr, Budget: 3 * time.Second}).Addresses(t.Context(), names) {
		if (answer.Status == Found) == (name == names[0]) {
			t.Fatalf("%s %v", name, answer.Status)
		}
	}
}

func system(t *testing.T, server *dnstest.Server, resolvConf, hosts string) *Resolver {
	t.Helper()
	dir := t.TempDir()
	_, port, _ := net.SplitHostPort(server.Addr)
	return open(t, Options{
		ResolvConf: testkit.WriteFile(t, dir, "resolv.conf", resolvConf),
		HostsFile:  testkit.WriteFile(t, dir, "hosts", hosts),
		Port:       port,
	})
}

func TestSearchListAndHostsFile(t *testing.T) {
	server := dnstest.Start(t, zone)
	r := system(t, server, "\ufeffnameserver 127.0.0.1\r\nsearch none.test corp.test # comment.test\r\n",
		"# static\r\n10.9.9.9\tPinned.test  pinned # six.test\r\nfd00::9 pinned\nnonsense x\n")
	expect(t, r, "db", Found, "[10.1.0.1]")
	expect(t, r, "dual.test", Found, dual)
	expect(t, r, "six.test", Found, "[fd00::6]")
	expect(t, r, "pinned", Found, "[10.9.9.9 fd00::9]")
	expect(t, r, "db.", NXDomain, "[]")
	expect(t, r, "absent", NXDomain, "[]")
	if server.Queries("pinned.none.test")+server.Queries("absent.comment.test") > 0 {
		t.Error("asked for a name in the hosts file, or under a comment")
	}
	for addr, want := range map[string]string{"10.9.9.9": "[pinned.test pinned]", "::ffff:10.0.0.9": "[dual.test]", "10.0.0.1": "[]"} {
		if names, status := r.PTR(t.Context(), netip.MustParseAddr(addr)); fmt.Sprint(names) != want || (status == Found) != (want != "[]") {
			t.Errorf("%s: %v %v", addr, names, status)
		}
	}
	expect(t, system(t, server, "search corp.test\noptions ndots:2\n", ""), "dual.test", Found, "[10.1.0.2]")
}

func TestTheNextServerStandsIn(t *testing.T) {
	t.Parallel()
	for _, behaviour := range []dnstest.Behaviour{dnstest.Drop, dnstest.Fail} {
		bad, good := dnstest.Start(t, ""), dnstest.Start(t, zone)
		bad.Set(behaviour)
		r := system(t, good, "nameserver 127.0.0.1\nnameserver 127.0.0.1\n", "")
		r.transport.servers[0] = bad.Addr
		expect(t, r, "dual.test", Found, dual)
		expect(t, r, "six.test", Found, "[fd00::6]")
		if bad.Queries("dual.test") == 0 {
			t.Error("the first server was not asked first")
		}
		if r.transport.preferred.Load() != 1 {
			t.Error("the bad server is still asked first")
		}
	}
}

func TestEtcdDiscovery(t *testing.T) {
	r := open(t, Options{Server: dnstest.Start(t, zone).Addr})
	for service, want := range map[string]Discovery{
		"": {
			"_etcd-server-ssl._tcp.a.test", "_etcd-server._tcp.a.test",
			[]Target{{"one.a.test", 2381}, {"two.a.test", 2380}},
			nil, Found, NXDomain,
		},
		"prod": {
			"_etcd-server-ssl-prod._tcp.a.test", "_etcd-server-prod._tcp.a.test",
			nil,
			[]Target{{"old.a.test", 2380}},
			NoData, Found,
		},
	} {
		if got := r.EtcdDiscovery(t.Context(), "a.test", service); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestServerAddress(t *testing.T) {
	for input, want := range map[string]string{
		"10.0.0.2": "10.0.0.2:53", " 10.0.0.2:5353 ": "10.0.0.2:5353", "::1": "[::1]:53", "[::1]": "[::1]:53",
		"[::1]:54": "[::1]:54", "ns.test": "ns.test:53",
		"10.0.0.256": "", "10.0.0.2:0": "", "10.0.0.2:65536": "", "udp://ns.test": "", ":53": "", "a b": "", "10.0.0.2/8": "",
	} {
		if got, err := serverAddress(input); got != want || fault.IsUsage(err) != (want == "") {
			t.Errorf("%q: got %q, %v", input, got, err)
		}
	}
}

func TestMissingSystemFilesMeanTheLocalMachine(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	if got := open(t, Options{ResolvConf: absent, HostsFile: absent}).config.Servers; !slices.Equal(got, []string{"127.0.0.1:53"}) {
		t.Error(got)
	}
}

func FuzzHostsFile(f *testing.F) {
	f.Add("127.0.0.1 localhost A.b. # c\n::1%lo x\n")
	f.Fuzz(func(t *testing.T, text string) {
		hosts := parseHosts([]byte(text))
		for name, addrs := range hosts.addrs {
			if !slices.Contains(hosts.names[addrs[0]], name) {
				t.Errorf("%q has no way back from %v", name, addrs[0])
			}
		}
	})
}

package main

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sanmint/sanmint/internal/testkit"
)

const issueHosts = "issue -i hosts.ini -d pki --profile hosts"

// issue returns a contender that makes a CA and one leaf for each host.
func (b *bench) issue(hosts int, flags string) func() time.Duration {
	return func() time.Duration {
		dir := b.site(hosts)
		took := b.ours(dir, issueHosts+" "+flags).time
		b.verify(filepath.Join(dir, "pki"), "", hosts)
		return took
	}
}

// script returns a contender that runs a peer's shell script, which reads "NAME ADDRESS" lines from hosts.txt.
func (b *bench) script(hosts int, text string, programs ...string) func() time.Duration {
	return func() time.Duration {
		dir := b.site(0)
		var list strings.Builder
		for i := range hosts {
			fmt.Fprintf(&list, "h%d %s\n", i, addressOf(i))
		}
		b.write(dir, "hosts.txt", list.String())
		took := b.exec(dir, append([]string{"sh", "-ec", text, "peer"}, programs...)...).time
		b.verify(dir, "", hosts)
		return took
	}
}

const cfsslScript = `
export cfssl="$1" cfssljson="$2"
echo '{"CN": "bench", "key": {"algo": "ecdsa", "size": 256}}' >request.json
"$cfssl" gencert -loglevel 4 -initca request.json | "$cfssljson" -bare ca
xargs -P2 -L1 sh -c '"$cfssl" gencert -loglevel 4 -ca ca.pem -ca-key ca-key.pem -cn "$0" -hostname "$0,$1,localhost,127.0.0.1" request.json |
  "$cfssljson" -bare "$0"' <hosts.txt`

const opensslScript = `
"$1" genrsa -out ca-key.pem 2048
"$1" req -x509 -new -key ca-key.pem -days 3650 -subj /CN=ca -addext basicConstraints=critical,CA:TRUE -config /dev/null -out ca.pem
while read -r name address; do
  echo "subjectAltName = DNS:$name, IP:$address, DNS:localhost, IP:127.0.0.1" >extensions
  "$1" genrsa -out "$name-key.pem" 2048
  "$1" req -new -key "$name-key.pem" -subj "/CN=$name" -config /dev/null -out "$name.csr"
  "$1" x509 -req -in "$name.csr" -CA ca.pem -CAkey ca-key.pem -days 365 -extfile extensions -out "$name.pem"
done <hosts.txt`

func p256(b *bench) {
	const hosts = 1000
	times := compare(5, b.issue(hosts, ""), b.script(hosts, cfsslScript, b.peer("cfssl"), b.peer("cfssljson")))
	b.ratio("1,000 P-256 leaves, against cfssl two at a time", median(times[0]), median(times[1]), 25)
}

// rsa2048 takes means, since the search for primes makes each round a sample of a wide spread.
func rsa2048(b *bench) {
	const hosts = 100
	bare := func() time.Duration {
		var group errgroup.Group
		group.SetLimit(runtime.NumCPU())
		start := time.Now()
		for range hosts {
			group.Go(func() error {
				_, err := rsa.GenerateKey(rand.Reader, 2048)
				return err
			})
		}
		b.fail(group.Wait())
		return time.Since(start)
	}
	times := compare(5, b.issue(hosts, "--key-type rsa-2048"), bare,
		b.script(hosts, opensslScript, b.peer("openssl-4.0")), b.script(hosts, opensslScript, b.peer("openssl-3.0")))
	ours := mean(times[0])
	b.ratio("100 RSA-2048 leaves, against bare rsa.GenerateKey", ours, mean(times[1]), 1/1.15)
	b.ratio("100 RSA-2048 leaves, against a loop on OpenSSL 4.0", ours, mean(times[2]), 3)
	b.ratio("100 RSA-2048 leaves, against a loop on OpenSSL 3.0", ours, mean(times[3]), 8)
}

func small(b *bench) {
	for _, version := range testkit.OpenSSLVersions {
		openssl := b.peer("openssl-" + version)
		request := func(key ...string) func() time.Duration {
			return func() time.Duration {
				words := strings.Fields("req -new -nodes -subj /CN=h0 -keyout key.pem -out h0.csr -newkey")
				return b.exec(b.site(0), append(append([]string{openssl}, words...), key...)...).time
			}
		}
		times := compare(51,
			func() time.Duration { return b.ours(b.site(3), "issue -i hosts.ini -d pki").time },
			func() time.Duration { return b.ours(b.site(0), "sans 10.0.0.1").time },
			request("ec", "-pkeyopt", "ec_paramgen_curve:P-256"), request("rsa:2048"))
		for i, key := range []string{"P-256", "RSA-2048"} {
			against := ", against openssl req " + version + " with " + key
			b.ratio("3 members"+against, median(times[0]), median(times[2+i]), 1)
			b.ratio("sans on one value"+against, median(times[1]), median(times[2+i]), 1)
		}
	}
}

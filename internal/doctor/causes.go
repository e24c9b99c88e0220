package doctor

import (
	"slices"
	"strings"
)

// cause is what an error text in a log means.
type cause struct {
	rule    string
	texts   []string
	when    func(logLine) bool // tells causes with the same text apart
	meaning string
	advice  string
	vague   bool // the other end of the connection knows more
	warning bool
}

type logLine struct {
	text      string
	peersOnly bool // the log has failing peers and no failing gateway
}

func (l logLine) has(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(l.text, text) })
}

func (l logLine) isRefusal() bool { return l.has("rejected connection") }

func (l logLine) isClientPortRefusal() bool {
	return l.has("on client endpoint") || (l.has("rejected connection", "failed to verify client") && !l.has("on peer endpoint") && !l.peersOnly)
}

// wantsParentDomain matches "valid for thor01.example.com, not example.com".
func (l logLine) wantsParentDomain() bool {
	_, rest, _ := strings.Cut(l.text, "is valid for ")
	names, rest, _ := strings.Cut(rest, ", not ")
	if end := strings.IndexAny(rest, "\"\\ )\n"); end >= 0 {
		rest = rest[:end]
	}
	return strings.Contains(rest, ".") && strings.Contains(names+",", "."+rest+",")
}

func (l logLine) isAboutTLSFile() bool { return l.has(".pem", ".crt", ".key", ".cer") }

// The first cause that fits a line explains it.
var causes = []cause{
	{
		rule: "gateway-client-auth", texts: []string{"certificate specifies an incompatible key usage"}, when: logLine.isClientPortRefusal,
		meaning: "a certificate without clientAuth was presented to etcd; from etcd's own address, that is its HTTP gateway using the server certificate",
		advice:  "give the server certificate both serverAuth and clientAuth",
	},
	{
		rule: "missing-usage", texts: []string{"certificate specifies an incompatible key usage"},
		meaning: "a certificate lacks the usage for its role; a peer's needs both serverAuth and clientAuth",
		advice:  "reissue it with both usages",
	},
	{
		rule: "peer-source-address", texts: []string{"does not match any of DNSNames"},
		meaning: "the peer or metrics port refused a caller, because no name in its certificate leads to the address that it came from",
		advice:  "add that address to the caller's certificate",
	},
	{
		rule: "peer-source-address", texts: []string{"certificate is valid for"}, when: logLine.isRefusal,
		meaning: "the peer or metrics port refused a caller, because its certificate lacks the address that it came from",
		advice:  "add that address to the caller's certificate",
	},
	{
		rule: "srv-domain-san", texts: []string{"certificate is valid for"}, when: logLine.wantsParentDomain,
		meaning: "under SRV discovery with no peer CA, a member on its first boot verifies the bare domain, which its peers' certificates lack",
		advice:  "add the bare domain to every peer certificate, or set --peer-trusted-ca-file",
	},
	{
		rule: "ip-as-dns-san", texts: []string{"doesn't contain any IP SANs"},
		meaning: "etcd was dialled by address, and its certificate has no IP SAN; an address stored as a DNS SAN does not count",
		advice:  "add the address as an IP SAN",
	},
	{
		rule: "name-not-covered", texts: []string{"certificate relies on legacy Common Name field"},
		meaning: "the certificate has its name only in the CN, which clients ignore",
		advice:  "add the name as a SAN",
	},
	{
		rule: "name-not-covered", texts: []string{"certificate is valid for", "certificate is not valid for any names"},
		meaning: "etcd was dialled by a name that its certificate lacks, or it holds another host's certificate",
		advice:  "add the name to the certificate, or dial one that it has",
	},
	{
		rule: "expired", texts: []string{"certificate has expired or is not yet valid", "tls: expired certificate"},
		meaning: "a certificate or its CA has expired, or a clock is behind",
		advice:  "check the clocks, then renew the certificate",
	},
	{
		rule: "untrusted-issuer", texts: []string{"certificate signed by unknown authority", "tls: unknown certificate authority"},
		meaning: "a certificate's issuer is not in the CA file, no CA file is set, or the file changed after etcd started",
		advice:  "give both ends the same CA file, and restart etcd after changing it",
	},
	{
		rule: "srv-plain-record", texts: []string{"has scheme mismatch with expected peer"},
		when:    func(l logLine) bool { return l.has("bootstrap at http://") && !l.has(`"level":"info"`) },
		meaning: "the member advertises https, but DNS lists it under _etcd-server._tcp, which means http",
		advice:  "publish the peers under _etcd-server-ssl._tcp instead",
	},
	{
		rule: "srv-plain-record", texts: []string{"cannot find local etcd member", "error querying DNS SRV records"},
		// A healthy etcd looks up both records, and logs the absence of one.
		when:    func(l logLine) bool { return l.has("cannot find local", "error setting up initial cluster") },
		meaning: "SRV discovery did not find this member; https peers must be listed under _etcd-server-ssl._tcp, not _etcd-server._tcp",
		advice:  "publish every member's name and peer port under _etcd-server-ssl._tcp",
	},
	{
		rule: "allowed-names-conflict", texts: []string{"mutually exclusive"}, when: func(l logLine) bool { return l.has("AllowedCN") },
		meaning: "an allowed CN and an allowed host name are both set, and etcd takes only one",
		advice:  "remove --peer-cert-allowed-cn or --peer-cert-allowed-hostname",
	},
	{
		rule: "gateway-allowed-hostname", texts: []string{notAllowed}, when: func(l logLine) bool { return l.has("addrConn.createTransport") },
		meaning: "--client-cert-allowed-hostname makes the HTTP gateway refuse etcd itself",
		advice:  "remove that flag, or turn the gateway off",
	},
	{
		rule: "name-not-allowed", texts: []string{notAllowed},
		meaning: "a certificate has neither the allowed CN nor the allowed host name",
		advice:  "make the allowed-cn or allowed-hostname flag match every certificate",
	},
	{
		rule: "gateway-common-name", texts: []string{gatewayCommonName},
		meaning: "with authentication on, the HTTP gateway takes only client certificates without a CN",
		advice:  "give that client a certificate without a CN, and a user name and password",
	},
	{
		rule: "key-mismatch", texts: []string{"private key does not match public key", "private key type does not match public key type"},
		meaning: "the key file does not belong to the certificate",
		advice:  "name the right key, or issue a new pair",
	},
	{
		rule: "unusable-key", texts: []string{"failed to parse private key", "unsupported elliptic curve"},
		meaning: "the key is encrypted, or on a curve that Go's TLS lacks, such as secp256k1",
		advice:  "decrypt the key, or issue a pair with an RSA or P-256 key",
	},
	{
		rule: "key-in-ca-file", texts: []string{"malformed tbs certificate"},
		meaning: "the CA file holds something that is no certificate, usually the CA's private key",
		advice:  "leave only certificates in the CA file",
	},
	{
		rule: "unreadable-file", texts: []string{"failed to find any PEM data", "failed to find certificate PEM data", "found a certificate rather than a key"},
		meaning: "a certificate or key file is empty, is not plain PEM, or is given in the other's place",
		advice:  "use PEM without a byte-order mark",
	},
	{
		rule: "revoked", texts: []string{"certificate serial "}, when: func(l logLine) bool { return l.has(" revoked") },
		meaning: "a caller's certificate is in etcd's CRL",
		advice:  "if it is still wanted, give it a new key and certificate",
	},
	{
		rule: "crl-unusable", texts: []string{"malformed crl", "unsupported crl version", "malformed tbs crl", "no such file or directory"},
		when:    func(l logLine) bool { return l.isRefusal() && l.has("crl", "CRL") },
		meaning: "the CRL is missing, or is PEM or version 1, which etcd 3.6 cannot read; every certificate is rejected",
		advice:  "use a DER, version 2 CRL",
	},
	{
		rule: "missing-file", texts: []string{"no such file or directory"}, when: logLine.isAboutTLSFile,
		meaning: "a certificate, key or CA file is missing",
		advice:  "correct the path, or put the file there",
	},
	{
		rule: "file-permission", texts: []string{"permission denied"}, when: logLine.isAboutTLSFile,
		meaning: "a certificate, key or CA file is closed to the user that etcd runs as",
		advice:  "give that user the file, and entry to its directory",
	},
	{
		rule: "no-certificate", texts: []string{"TLS key/cert (--cert-file", "KeyFile and CertFile"},
		meaning: "etcd listens on https without a certificate and its key",
		advice:  "set both the cert-file and the key-file of that port",
	},
	{
		rule: "invalid-setting", texts: []string{"conflicting environment variable", "flag provided but not defined", "is not a valid flag"},
		meaning: "a setting is both a flag and a variable, is unknown to this version, or is a switch with a space before its value",
		advice:  "give each setting once, as --name=value",
	},
	{
		rule: "scheme-mismatch", texts: []string{"first record does not look like a TLS handshake", "server gave HTTP response to HTTPS client"},
		meaning: "one end speaks http and the other https",
		advice:  "use the listener's scheme in advertised URLs, the initial cluster and clients' endpoints",
	},
	{
		rule: "client-rejected", texts: []string{"client didn't provide a certificate", "tls: certificate required"},
		warning: true, // health checks and port scans cause it too
		meaning: "a client came without a certificate; a trusted CA file alone makes etcd demand one",
		advice:  "give the client a certificate and key; etcdctl takes --cert and --key",
	},
	{
		rule: "bad-certificate", texts: []string{"remote error: tls: bad certificate"}, vague: true,
		meaning: "the other end refused this one's certificate, and only its own log says why",
		advice:  "give the other end's log to --log",
	},
	{
		rule: "unreachable", texts: []string{"context deadline exceeded"}, vague: true, warning: true,
		when:    func(l logLine) bool { return l.has("Error: ", "unary invoker", "is unhealthy") }, // a client's, not a slow disk's
		meaning: "a request timed out; etcd's clients report a failed handshake this way too",
		advice:  "probe the server with --endpoint, and the client's --cacert, --cert and --key",
	},
}

package doctor

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/finding"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/sans"
)

const gatewayCommonName = "CommonName of client sending a request against gateway will be ignored"

func (e *exam) checkEndpoint(ctx context.Context, p *probe) {
	if !e.checkReachable(p) {
		return
	}
	x := p.version
	if !p.url.Secure() {
		e.checked("%s, without TLS", p.url)
		return
	}
	served := &pair{path: p.url.String(), chain: x.chain, served: true}
	e.checked("%s, which serves %q from %q, for %s, until %s%s", p.url, served.leaf().Subject, served.leaf().Issuer,
		describeNames(served), pki.Date(served.leaf().NotAfter), describeDemand(x))
	served = e.checkServed(p, served)
	if e.checkLoadedCAs(p) && e.checkAdmission(ctx, p, served) && p.gateway != nil {
		e.checkLiveGateway(p, served)
	}
}

func describeDemand(x exchange) string {
	if !x.demanded {
		return ""
	}
	return ", and accepts clients of " + describeCAs(x.accepted)
}

func describeCAs(subjects [][]byte) string {
	if len(subjects) == 0 {
		return "CAs that it does not name"
	}
	var names []string
	for _, subject := range subjects {
		var name pkix.RDNSequence
		_, _ = asn1.Unmarshal(subject, &name) // an unreadable name shows as an empty one
		names = append(names, fmt.Sprintf("%q", name))
	}
	return strings.Join(names, ", ")
}

// checkReachable reports whether the endpoint speaks what its URL says.
func (e *exam) checkReachable(p *probe) bool {
	x := p.version
	d := diagnosis{rule: "scheme-mismatch", subject: p.url.String()}
	_, plainReply := errors.AsType[tls.RecordHeaderError](x.err)
	switch {
	case p.speaksTLS:
		d.message, d.symptom, d.fix = "the port speaks TLS", notTLS, fix{}.note("dial https://%s", p.url.Host)
	case x.chain != nil || x.err == nil:
		return true
	case plainReply || p.speaksPlain:
		d.message, d.symptom = "the port does not speak TLS", plainServer
		d.fix = fix{}.note("dial http://%s, or make etcd listen on https", p.url.Host)
	default:
		d.rule, d.message, d.symptom = "unreachable", "no connection: "+x.err.Error(), "context deadline exceeded"
		if x.source.IsValid() {
			d.message = "the port is open, but no handshake or reply came: " + x.err.Error()
		}
		d.fix = fix{}.note("etcd serves clients only once it has joined its cluster; on the member, see why it does not").line(examineJournal)
	}
	e.report(d)
	return false
}

// checkServed checks the certificate that came over the wire, and returns the file's pair if it is that one.
func (e *exam) checkServed(p *probe, served *pair) *pair {
	name, _ := hostOf(p.url)
	name.Origin = sans.Origin{Variable: Endpoint.Flag()}
	wanted := []sans.Name{name}
	if p.direct && p.side.serves != nil {
		if onDisk := p.side.serves; onDisk.leaf().Equal(served.leaf()) {
			// The rules for the file have had their say on the advertised names.
			served, wanted = onDisk, sans.Without(wanted, dialled(p.side.advertised))
		} else {
			e.report(diagnosis{
				rule: "other-certificate-served", warning: true, subject: served.path,
				message: fmt.Sprintf("it serves serial number %x, but %s has %x; etcd rereads that file at each handshake, so this is another file, or a proxy",
					served.leaf().SerialNumber, onDisk.path, onDisk.leaf().SerialNumber),
				fix: fix{}.note("if %s was changed after etcd started, this is all it takes", onDisk.cert.Label()).restart(),
			})
		}
	}
	if p.direct && p.side.isAutomatic(p.member) {
		return served
	}
	e.checkDates(served)
	e.checkUsage(served, x509.ExtKeyUsageServerAuth, "etcd serves with it")
	e.checkNames(served, wanted)
	switch {
	case p.isPeerPort():
		e.checkDomainSAN(p.member, served)
		if served.served {
			e.checkTrust(served, p.side.trust, "a peer with the same settings")
		}
	case e.callerCA != nil:
		e.checkTrust(served, e.callerCA, "the client")
	case served.served:
		e.skipped("whether clients trust the issuer of %s: give %s", p.url, CACert.Flag())
	}
	return served
}

// checkLoadedCAs compares the CAs that etcd announces with its CA file, and reports whether they agree.
func (e *exam) checkLoadedCAs(p *probe) bool {
	x := p.version
	if !p.direct || p.side.trust == nil || p.side.trust.path == "" || !x.demanded {
		return true
	}
	t := p.side.trust
	onDisk := t.pool().Subjects() //nolint:staticcheck // deprecated only for the system's pool
	sorted := func(subjects [][]byte) [][]byte { return slices.SortedFunc(slices.Values(subjects), bytes.Compare) }
	message := fmt.Sprintf("%s accepts clients of %s, but the file has %s", p.url, describeCAs(x.accepted), describeCAs(onDisk))
	if slices.EqualFunc(sorted(onDisk), sorted(x.accepted), bytes.Equal) {
		// A replaced CA often keeps its name. Then it shows in the refusal of a certificate that the file accepts.
		if p.presented == nil || p.presented.identity == nil || !refusedInHandshake(x.err) || e.hasFinding(p.presented) ||
			p.member.Text("client-cert-allowed-hostname")+p.member.Text("peer-cert-allowed-cn")+p.member.Text("peer-cert-allowed-hostname") != "" {
			return true
		}
		if _, err := e.verify(p.presented, t.pool()); err != nil {
			return true
		}
		message = fmt.Sprintf("%s refuses %s, which the file accepts", p.url, p.presented.path)
	}
	e.report(diagnosis{
		rule: "ca-changed", subject: t.path, symptom: unknownAuthority, fix: fix{}.restart(),
		message: message + "; etcd reads CA files only when it starts",
	})
	return false
}

// refusedInHandshake tells TLS's own verification from etcd's later checks, which just hang up.
func refusedInHandshake(err error) bool {
	return err != nil && strings.Contains(err.Error(), "remote error: tls:")
}

// checkAdmission reports whether the server let doctor in, and otherwise why not.
func (e *exam) checkAdmission(ctx context.Context, p *probe, served *pair) bool {
	x, caller := p.version, p.presented
	switch {
	case x.err == nil:
		return true
	case errors.Is(x.err, os.ErrDeadlineExceeded) || !x.demanded:
		e.skipped("the gateway of %s, which gave no reply: %v", p.url, x.err)
		return false
	case caller == nil || caller.identity == nil:
		e.skipped("whether %s admits clients and its gateway works: give %s and %s", p.url, Cert.Flag(), Key.Flag())
		if served.served && !p.isPeerPort() && !pki.Permits(served.leaf(), x509.ExtKeyUsageClientAuth) {
			d := e.gatewayUsage(served)
			d.rule, d.warning = "gateway-suspect", true
			d.message += ", unless it is off or has --client-cert-file"
			e.report(d)
		}
		return false
	case e.hasFinding(caller):
		return false
	}
	d := diagnosis{
		rule: "client-rejected", subject: caller.path, symptom: x.err.Error(),
		message: fmt.Sprintf("%s refuses it; the cause may be a CRL, an allowed name, or another CA of the same name", p.url),
		fix:     fix{}.note("etcd logs the reason; on the member, run").line(examineJournal),
	}
	if caller == e.caller { // the member's settings alone say nothing about this client
		d.fix = fix{}.note("on the member, with a copy of the client's files, run").
			line(examineJournal + thisProcess + " " + finding.Command(Cert.Flag(), caller.path, Key.Flag(), caller.keyPath))
	}
	named := func(cert *x509.Certificate) bool {
		return slices.ContainsFunc(x.accepted, func(subject []byte) bool { return bytes.Equal(subject, cert.RawIssuer) })
	}
	switch {
	case len(x.accepted) > 0 && !slices.ContainsFunc(caller.chain, named):
		d.rule, d.fix = "untrusted-issuer", e.replace(caller, e.callerCA)
		d.message = fmt.Sprintf("its issuer is %q, but %s accepts only clients of %s", caller.leaf().Issuer, p.url, describeCAs(x.accepted))
	case refusedInHandshake(x.err) || (p.member != nil && !p.isPeerPort()):
	case caller != e.caller:
		e.skipped("whether %s admits its peers: it hung up on %s, which may be presented from the wrong address here", p.url, caller.path)
		return false
	default:
		if v := replaySourceCheck(ctx, e.resolver, caller.leaf(), x.source); v.refusal != "" {
			d = e.sourceDiagnosis(caller, x.source, v)
			d.message = fmt.Sprintf("%s hangs up on it as a peer or metrics port does: %s", p.url, d.message)
		}
	}
	e.report(d)
	return false
}

func (e *exam) checkLiveGateway(p *probe, served *pair) {
	x := p.gateway
	switch {
	case x.err != nil:
		e.skipped("the gateway of %s, which gave no reply: %v", p.url, x.err)
	case x.status == http.StatusNotFound:
		e.checked("%s, which has no HTTP gateway", p.url)
	case strings.Contains(x.body, gatewayCommonName) && p.presented == e.caller && e.caller != nil:
		e.report(diagnosis{
			rule: "gateway-common-name", subject: e.caller.path, symptom: gatewayCommonName,
			fix: e.issueBeside(e.caller, "gateway-", "--no-cn").note("the client then logs in with a user name and password"),
			message: fmt.Sprintf("it has the CN %q, and with authentication on, the gateway of %s takes only certificates without one",
				e.caller.leaf().Subject.CommonName, p.url),
		})
	case strings.Contains(x.body, gatewayCommonName):
		e.skipped("the gateway of %s, which with authentication on takes only certificates without a CN: give one with %s", p.url, Cert.Flag())
	case x.status != http.StatusServiceUnavailable || strings.Contains(x.body, "etcdserver:"):
		e.checked("the gateway of %s, which answers %d", p.url, x.status) // even a refusal has come through its connection
	case p.member != nil && (e.hasFinding(p.side.dials) || e.found("gateway-allowed-hostname") || e.found("crl-unusable")):
	case p.version.demanded && !pki.Permits(served.leaf(), x509.ExtKeyUsageClientAuth):
		e.report(e.gatewayUsage(served))
	default:
		e.report(diagnosis{
			rule: "gateway-failed", subject: p.url.String(), symptom: excerpt(x.body),
			message: "the HTTP gateway answers 503: it cannot connect to etcd's own client port",
			fix:     fix{}.note("on the member, run").line(examineProcess),
		})
	}
}

package signer

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

// ProtocolVersion changes only when an older plugin would misread a request. docs/signers.md describes it.
const ProtocolVersion = 1

const (
	serviceName = "sanmint.signer.v1.Signer"
	pluginName  = "signer"
	// maxMessage holds a CRL of about a million serial numbers; gRPC's own limit is 4 MB.
	maxMessage = 64 << 20
)

func handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: ProtocolVersion, MagicCookieKey: "SANMINT_PLUGIN", MagicCookieValue: pluginName}
}

// grpcPlugin is what go-plugin wants at both ends.
type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	service *grpc.ServiceDesc // nil in sanmint
}

func (p *grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	server.RegisterService(p.service, nil)
	return nil
}

func (*grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// Each message is one of these as JSON, inside a google.protobuf.BytesValue, so that a plugin in
// any language needs no generated code.
type (
	empty       struct{}
	openMessage struct {
		Options map[string]string `json:"options,omitempty"`
	}
	signMessage struct {
		Requests []wireRequest `json:"requests"`
	}
	certificatesMessage struct {
		Certificates [][]byte `json:"certificates"`
	}
	revokeMessage struct {
		Number     int64       `json:"number"`
		ThisUpdate time.Time   `json:"this_update"`
		NextUpdate time.Time   `json:"next_update"`
		Entries    []wireEntry `json:"entries,omitempty"`
	}
	crlMessage struct {
		CRL []byte `json:"crl"`
	}
)

type wireRequest struct {
	Name           string          `json:"name"`
	CSR            []byte          `json:"csr"`
	PublicKey      []byte          `json:"public_key"`
	Subject        []byte          `json:"subject"`
	DNSNames       []string        `json:"dns_names,omitempty"`
	IPAddresses    []net.IP        `json:"ip_addresses,omitempty"`
	EmailAddresses []string        `json:"email_addresses,omitempty"`
	URIs           []string        `json:"uris,omitempty"`
	KeyUsage       x509.KeyUsage   `json:"key_usage"`
	Usages         []string        `json:"extended_key_usages,omitempty"`
	Extensions     []wireExtension `json:"extensions,omitempty"`
	NotBefore      time.Time       `json:"not_before"`
	NotAfter       time.Time       `json:"not_after"`
}

type wireExtension struct {
	ID       string `json:"id"`
	Critical bool   `json:"critical"`
	Value    []byte `json:"value"`
}

type wireEntry struct {
	Serial    string    `json:"serial"` // hexadecimal
	RevokedAt time.Time `json:"revoked_at"`
	Reason    int       `json:"reason"`
}

func encodeRequest(r *Request) wireRequest {
	w := wireRequest{
		Name: r.Name, CSR: r.CSR, PublicKey: r.PublicKey, Subject: r.Spec.Subject,
		DNSNames: r.Spec.DNSNames, IPAddresses: r.Spec.IPAddresses, EmailAddresses: r.Spec.EmailAddresses,
		KeyUsage: r.Spec.KeyUsage, NotBefore: r.Spec.NotBefore.UTC(), NotAfter: r.Spec.NotAfter.UTC(),
	}
	for _, uri := range r.Spec.URIs {
		w.URIs = append(w.URIs, uri.String())
	}
	for _, oid := range r.Spec.UsageOIDs() {
		w.Usages = append(w.Usages, oid.String())
	}
	for _, e := range r.Spec.Extensions {
		w.Extensions = append(w.Extensions, wireExtension{e.Id.String(), e.Critical, e.Value})
	}
	return w
}

func (w *wireRequest) decode() (Request, error) {
	spec := Spec{
		Subject: w.Subject, DNSNames: w.DNSNames, IPAddresses: w.IPAddresses, EmailAddresses: w.EmailAddresses,
		KeyUsage: w.KeyUsage, NotBefore: w.NotBefore, NotAfter: w.NotAfter,
	}
	for _, text := range w.URIs {
		uri, err := url.Parse(text)
		if err != nil {
			return Request{}, err
		}
		spec.URIs = append(spec.URIs, uri)
	}
	for _, text := range w.Usages {
		if usage, known := usageOf(text); known {
			spec.Usages = append(spec.Usages, usage)
			continue
		}
		oid, err := parseOID(text)
		if err != nil {
			return Request{}, err
		}
		spec.OtherUsages = append(spec.OtherUsages, oid)
	}
	for _, e := range w.Extensions {
		oid, err := parseOID(e.ID)
		if err != nil {
			return Request{}, err
		}
		spec.Extensions = append(spec.Extensions, pkix.Extension{Id: oid, Critical: e.Critical, Value: e.Value})
	}
	return Request{Name: w.Name, Spec: spec, PublicKey: w.PublicKey, CSR: w.CSR}, nil
}

func usageOf(oid string) (x509.ExtKeyUsage, bool) {
	for usage := x509.ExtKeyUsageAny; usage <= x509.ExtKeyUsageMicrosoftKernelCodeSigning; usage++ {
		if usage.OID().String() == oid {
			return usage, true
		}
	}
	return 0, false
}

func parseOID(text string) (asn1.ObjectIdentifier, error) {
	var oid asn1.ObjectIdentifier
	for part := range strings.SplitSeq(text, ".") {
		arc, err := strconv.Atoi(part)
		if err != nil {
			return nil, fmt.Errorf("%q is not an object identifier", text)
		}
		oid = append(oid, arc)
	}
	return oid, nil
}

func encodeList(list RevocationList) revokeMessage {
	m := revokeMessage{Number: list.Number, ThisUpdate: list.ThisUpdate.UTC(), NextUpdate: list.NextUpdate.UTC()}
	for _, e := range list.Entries {
		m.Entries = append(m.Entries, wireEntry{e.SerialNumber.Text(16), e.RevocationTime.UTC(), e.ReasonCode})
	}
	return m
}

func (m *revokeMessage) decode() (RevocationList, error) {
	list := RevocationList{Number: m.Number, ThisUpdate: m.ThisUpdate, NextUpdate: m.NextUpdate}
	for _, e := range m.Entries {
		serial, ok := new(big.Int).SetString(e.Serial, 16)
		if !ok {
			return list, fmt.Errorf("%q is not a hexadecimal serial number", e.Serial)
		}
		list.Entries = append(list.Entries, x509.RevocationListEntry{SerialNumber: serial, RevocationTime: e.RevokedAt, ReasonCode: e.Reason})
	}
	return list, nil
}

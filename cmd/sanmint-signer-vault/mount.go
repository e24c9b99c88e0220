package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/vault/api"
	"golang.org/x/sync/errgroup"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/signer"
)

const (
	// inFlight hides the round trips of a batch without crowding a shared server.
	inFlight = 4
	// transit is left off a lifetime, which Vault counts from when it gets to the request.
	transit = time.Minute
)

// mount is a PKI secrets engine.
type mount struct {
	client       *api.Client
	address      string        // for messages
	timeout      time.Duration // for one request, with its answer
	path         string
	role, issuer string // optional
	ca           atomic.Pointer[x509.Certificate]
	clockAhead   atomic.Int64 // of Vault against ours, as a time.Duration
}

func (m *mount) issuerPath(rest string) string {
	return path.Join(m.path, "issuer", cmp.Or(m.issuer, "default"), rest)
}

func (m *mount) Authority(ctx context.Context) ([][]byte, error) {
	var issuer struct {
		Certificate string   `json:"certificate"`
		Chain       []string `json:"ca_chain"`
	}
	if err := m.exchange(ctx, m.issuerPath("json"), nil, &issuer); err != nil {
		return nil, err
	}
	certs, err := pki.ParseCertificates([]byte(issuer.Certificate + "\n" + strings.Join(issuer.Chain, "\n")))
	if err != nil {
		return nil, fault.Errorf("%s at %s holds no CA certificate: %w", m.path, m.address, err).Hint(mountHint)
	}
	m.ca.Store(certs[0])
	var chain [][]byte
	for _, cert := range certs {
		if !slices.ContainsFunc(chain, func(der []byte) bool { return bytes.Equal(der, cert.Raw) }) {
			chain = append(chain, cert.Raw)
		}
	}
	return chain, nil
}

func (m *mount) Sign(ctx context.Context, requests []signer.Request) ([][]byte, error) {
	if m.ca.Load() == nil {
		if _, err := m.Authority(ctx); err != nil {
			return nil, err
		}
	}
	certs := make([][]byte, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for i := range requests {
		group.Go(func() (err error) {
			certs[i], err = m.sign(ctx, &requests[i])
			return err
		})
	}
	return certs, group.Wait()
}

// sign uses sign-verbatim, because sign/ROLE takes the usages and the organisation from the role.
func (m *mount) sign(ctx context.Context, request *signer.Request) ([]byte, error) {
	endpoint := path.Join(m.path, "sign-verbatim", m.role)
	if m.issuer != "" {
		endpoint = m.issuerPath(path.Join("sign-verbatim", m.role))
	}
	notAfter := request.Spec.NotAfter
	if end := m.ca.Load().NotAfter; end.Before(notAfter) {
		notAfter = end
	}
	// A ttl is subject to the limits of the role and the mount; not_after would pass over them.
	ttl := time.Until(notAfter.Add(-time.Duration(m.clockAhead.Load()) - transit))
	if ttl < time.Second {
		return nil, fault.Errorf("%s would end on %s, which is past by Vault's clock", request.Name, pki.Date(notAfter)).
			Hint("check both clocks, and that the CA of %s has not expired", m.path)
	}
	var signed struct {
		Certificate string `json:"certificate"`
	}
	err := m.exchange(ctx, endpoint, map[string]any{
		"csr":                  string(pki.EncodeRequest(request.CSR)),
		"ttl":                  int64(ttl / time.Second),
		"exclude_cn_from_sans": true,
		// The request carries its usages; without these, one that has none would get Vault's defaults.
		"key_usage":     []string{},
		"ext_key_usage": []string{},
	}, &signed)
	if err != nil {
		return nil, about(request.Name, err)
	}
	certs, err := pki.ParseCertificates([]byte(signed.Certificate))
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read the certificate from Vault: %w", request.Name, err)
	}
	return certs[0].Raw, nil
}

// Revoke returns Vault's own CRL, with Vault's number and dates.
func (m *mount) Revoke(ctx context.Context, list signer.RevocationList) ([]byte, error) {
	_, missing, err := m.crl(ctx, list)
	if err != nil {
		return nil, err
	}
	for _, serial := range missing {
		if err := m.exchange(ctx, path.Join(m.path, "revoke"), map[string]any{"serial_number": colonHex(serial)}, nil); err != nil {
			return nil, about("serial "+colonHex(serial), err)
		}
	}
	crl, missing, err := m.crl(ctx, list)
	if err != nil || len(missing) == 0 {
		return crl, err
	}
	// With auto_rebuild, a revocation reaches the CRL only at the next rebuild.
	if err := m.exchange(ctx, path.Join(m.path, "crl/rotate"), nil, nil); err != nil {
		return nil, err
	}
	if crl, missing, err = m.crl(ctx, list); err == nil && len(missing) > 0 {
		return nil, fault.Errorf("the CRL of %s lacks the revoked serial %s", m.path, colonHex(missing[0])).
			Hint("check that %s/config/crl does not disable the CRL, and that this issuer signed the certificate", m.path)
	}
	return crl, err
}

// crl returns the issuer's CRL and the serial numbers of want that it lacks.
func (m *mount) crl(ctx context.Context, want signer.RevocationList) (der []byte, missing []*big.Int, err error) {
	if der, err = m.request(ctx, m.issuerPath("crl/der"), nil); err != nil {
		return nil, nil, err
	}
	crl, err := x509.ParseRevocationList(der)
	if err != nil {
		return nil, nil, fault.Errorf("cannot read the CRL of %s: %w", m.path, err).Hint("the issuer needs the usage crl-signing")
	}
	listed := map[string]bool{}
	for _, entry := range crl.RevokedCertificateEntries {
		listed[entry.SerialNumber.String()] = true
	}
	for _, entry := range want.Entries {
		if !listed[entry.SerialNumber.String()] {
			missing = append(missing, entry.SerialNumber)
		}
	}
	return der, missing, nil
}

func colonHex(serial *big.Int) string {
	return strings.ReplaceAll(fmt.Sprintf("% x", serial.Bytes()), " ", ":")
}

// exchange is request for an endpoint that answers in JSON. It decodes the answer's data into out.
func (m *mount) exchange(ctx context.Context, endpoint string, fields map[string]any, out any) error {
	body, err := m.request(ctx, endpoint, fields)
	if err != nil || out == nil {
		return err
	}
	if err := json.Unmarshal(body, &struct{ Data any }{out}); err != nil {
		return fault.Errorf("%s does not answer as Vault does: %w", m.address, err).Hint(addressHint)
	}
	return nil
}

// request writes the fields to an endpoint or, with none, reads it.
func (m *mount) request(ctx context.Context, endpoint string, fields map[string]any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	var response *api.Response
	var err error
	if fields == nil {
		response, err = m.client.Logical().ReadRawWithContext(ctx, endpoint)
	} else {
		body, _ := json.Marshal(fields) // plain values always encode
		response, err = m.client.Logical().WriteRawWithContext(ctx, endpoint, body)
	}
	if response != nil {
		defer response.Body.Close()
	}
	if err != nil {
		return nil, m.explain(endpoint, fields != nil, err)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		m.clockAhead.Store(int64(time.Until(date)))
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, m.explain(endpoint, fields != nil, err)
	}
	return body, nil
}

package standin

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"os"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/textfile"
	"github.com/sanmint/sanmint/pkg/opensslconf"
)

// builtInConfig has the effect of the openssl.cnf that OpenSSL ships, which scripts rely on when they
// give no -config: it is why openssl req -x509 makes a CA.
const builtInConfig = `[req]
default_keyfile = privkey.pem
x509_extensions = v3_ca
[v3_req]
basicConstraints = CA:FALSE
keyUsage = nonRepudiation, digitalSignature, keyEncipherment
[usr_cert]
basicConstraints = CA:FALSE
subjectKeyIdentifier = hash
authorityKeyIdentifier = keyid, issuer
[v3_ca]
subjectKeyIdentifier = hash
authorityKeyIdentifier = keyid:always, issuer
basicConstraints = critical, CA:TRUE
`

// defaultDays is openssl req's lifetime for a certificate.
const defaultDays = 30

// Process is what a stand-in needs of the process that it runs in.
type Process struct {
	Context   context.Context // optional; once it ends, nothing is written
	Stdin     io.Reader
	LookupEnv func(name string) (string, bool)
	Now       time.Time
}

// ReqResult is what is left to print after Req.
type ReqResult struct {
	Output   []byte // the request or certificate, unless it went to a file
	Warnings []string
}

type req struct {
	*ReqFlags
	Process
	ReqResult
	conf *opensslconf.File
}

// Req makes a request or a self-signed certificate. It writes nothing unless all of it can be made.
func Req(flags *ReqFlags, process Process) (*ReqResult, error) {
	r := &req{ReqFlags: flags, Process: process}
	r.Context = cmp.Or(r.Context, context.Background())
	if err := r.loadConfig(); err != nil {
		return nil, err
	}
	key, keyFile, err := r.prepareKey()
	if err != nil {
		return nil, err
	}
	output, err := r.make(key)
	if err := cmp.Or(err, r.Context.Err()); err != nil {
		return nil, err
	}
	return &r.ReqResult, r.write(keyFile, output)
}

func (r *req) loadConfig() error {
	path := r.config
	if path == "" {
		path, _ = r.LookupEnv("OPENSSL_CONF")
	}
	name, data := "the built-in configuration", []byte(builtInConfig)
	var err error
	if path != "" {
		name = path
		if data, err = ReadInput(path, r.Stdin, opensslconf.MaxSize); err != nil {
			return fmt.Errorf("cannot read the configuration: %w", err)
		}
	}
	if len(data) == 0 && path != os.DevNull {
		r.warn("%s is empty, so it gives no names or extensions", path)
	}
	r.conf, err = opensslconf.Parse(name, data)
	return err
}

// ReadInput reads a file, or standard input for "-".
func ReadInput(path string, stdin io.Reader, limit int64) ([]byte, error) {
	if path == "-" {
		return textfile.ReadBytes(stdin, "standard input", limit)
	}
	return textfile.ReadFileBytes(path, limit)
}

func (r *req) setting(key string) string { return r.conf.Value(cmp.Or(r.options.Section, "req"), key) }

func (r *req) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// make returns the request or certificate in the form that -outform asks for.
func (r *req) make(key crypto.Signer) ([]byte, error) {
	options := r.options
	var err error
	if options.PublicKey, err = x509.MarshalPKIXPublicKey(key.Public()); err != nil {
		return nil, err
	}
	const serialBits = 159 // positive in the 20 bytes that RFC 5280 allows
	if options.Serial, err = rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), serialBits)); err != nil {
		return nil, err
	}
	content, err := r.conf.Request(options)
	if err != nil {
		return nil, err
	}
	r.Warnings = append(r.Warnings, content.Warnings...)

	block := pem.Block{Type: "CERTIFICATE REQUEST"}
	if r.selfSigned {
		template := &x509.Certificate{
			SerialNumber:       options.Serial,
			RawSubject:         content.Subject,
			ExtraExtensions:    content.Extensions,
			SignatureAlgorithm: signatureAlgorithm(key, r.chooseDigest()),
		}
		template.NotBefore, template.NotAfter = pki.Validity(r.Now, cmp.Or(r.days, defaultDays))
		block.Type = "CERTIFICATE"
		block.Bytes, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	} else {
		if r.days != 0 {
			r.warn("-days has no effect without -x509: the CA decides a certificate's lifetime")
		}
		block.Bytes, err = signRequest(content, key, r.chooseDigest())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot sign: %w", err)
	}
	if r.der {
		return block.Bytes, nil
	}
	return pem.EncodeToMemory(&block), nil
}

func (r *req) chooseDigest() crypto.Hash {
	name := strings.ToLower(strings.NewReplacer("2-", "", "-", "").Replace(r.setting("default_md"))) // SHA2-256 is sha256
	configured, known := digests()[name]
	if r.digest == 0 && !known && name != "" && name != "default" {
		r.warn("%s: sanmint does not sign with default_md %q; using sha256", r.conf.Name, name)
	}
	return cmp.Or(r.digest, configured, crypto.SHA256)
}

package standin

import (
	"cmp"
	"crypto"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"strconv"
	"strings"

	"github.com/youmark/pkcs8"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/textfile"
)

// The RSA sizes that are made. TLS stacks refuse smaller keys, and Go's refuses larger ones.
const (
	MinRSABits = 2048
	MaxRSABits = 8192
)

// prepareKey reads or makes the key. With it comes the file to save it in, if it is to be saved.
func (r *req) prepareKey() (key crypto.Signer, saved *file, err error) {
	path := r.keyOut
	if r.key == "" {
		path = cmp.Or(path, r.setting("default_keyfile"))
	}
	if r.key != "" && path == "" {
		key, err = r.readKey()
		return key, nil, err
	}
	if isStandardOutput(path) {
		return nil, nil, fault.Usagef("the private key would go to standard output, and from there into logs").Hint("give -keyout FILE")
	}
	password, err := r.outputPassword()
	if err != nil {
		return nil, nil, err
	}
	if r.key != "" {
		key, err = r.readKey()
	} else {
		key, err = r.generateKey()
	}
	if err != nil {
		return nil, nil, err
	}
	data, err := encodeKey(key, password)
	return key, &file{path: path, data: data, secret: true}, err
}

func encodeKey(key crypto.Signer, password string) ([]byte, error) {
	if password == "" {
		return pki.EncodeKey(key)
	}
	der, err := pkcs8.MarshalPrivateKey(key, []byte(password), nil)
	return pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}), err
}

func (r *req) readKey() (crypto.Signer, error) {
	if r.newKey != "" {
		r.warn("-newkey has no effect with -key")
	}
	data, err := ReadInput(r.key, r.Stdin, pki.MaxFileSize)
	if err != nil {
		return nil, fault.Errorf("-key: %w", err).Hint("it names a key that exists; -newkey and -keyout make one")
	}
	key, err := pki.ParseKey(data, r.inputPassword)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.key, err)
	}
	if keyType := pki.TypeOf(key.Public()); keyType.IsWeak() {
		r.warn("%s: current TLS stacks refuse a key of type %s", r.key, keyType)
	}
	return key, nil
}

func (r *req) generateKey() (crypto.Signer, error) {
	keyType, err := r.newKeyType()
	if err != nil {
		return nil, err
	}
	return pki.GenerateKeyContext(r.Context, keyType)
}

// newKeyType reads -newkey and -pkeyopt.
func (r *req) newKeyType() (pki.KeyType, error) {
	algorithm, parameter, _ := strings.Cut(cmp.Or(r.newKey, "rsa"), ":")
	if _, err := strconv.Atoi(algorithm); err == nil {
		algorithm, parameter = "rsa", algorithm
	}
	algorithm = strings.ToLower(algorithm)
	if algorithm == "ec" && parameter != "" {
		var err error
		if parameter, err = curveIn(parameter); err != nil {
			return "", err
		}
	}
	for _, option := range r.keyOptions {
		switch name, value, _ := strings.Cut(option, ":"); algorithm + " " + name {
		case "rsa rsa_keygen_bits", "rsa bits", "ec ec_paramgen_curve", "ec group":
			parameter = value
		default:
			if option != "ec_param_enc:named_curve" && option != "rsa_keygen_pubexp:65537" { // both hold anyway
				return "", fault.Usagef("req does not take -pkeyopt %q for this key", option).
					Hint("it takes rsa_keygen_bits:NUMBER for rsa, and ec_paramgen_curve:NAME for ec")
			}
		}
	}
	switch algorithm {
	case "rsa":
		return rsaType(cmp.Or(parameter, r.setting("default_bits"), "2048"))
	case "ec":
		return curveType(parameter)
	case "ed25519":
		return "ed25519", nil
	}
	return "", fault.Usagef("req does not make a key of type %q", algorithm).Hint("give -newkey rsa:BITS, ec or ed25519")
}

func rsaType(size string) (pki.KeyType, error) {
	bits, err := strconv.Atoi(size)
	if err != nil || bits < MinRSABits || bits > MaxRSABits {
		return "", fault.Usagef("sanmint does not make RSA keys of %q bits", size).
			Hint("give %d to %d; TLS stacks refuse other sizes", MinRSABits, MaxRSABits)
	}
	return pki.RSA(bits), nil
}

func curveType(name string) (pki.KeyType, error) {
	switch strings.ToLower(name) {
	case "prime256v1", "secp256r1", "p-256", "1.2.840.10045.3.1.7":
		return "ecdsa-p256", nil
	case "secp384r1", "p-384", "1.3.132.0.34":
		return "ecdsa-p384", nil
	case "secp521r1", "p-521", "1.3.132.0.35":
		return "ecdsa-p521", nil
	}
	return "", fault.Usagef("%q is not a curve that etcd and Kubernetes can use", name).
		Hint("give -pkeyopt ec_paramgen_curve:P-256, P-384 or P-521")
}

// curveIn returns the number of the curve in a file that openssl ecparam wrote.
func curveIn(path string) (string, error) {
	text, err := textfile.ReadFile(path, pki.MaxFileSize)
	if err != nil {
		return "", fault.Errorf("-newkey ec:FILE: %w", err).Hint("to name a curve, give -newkey ec -pkeyopt ec_paramgen_curve:P-256")
	}
	var curve asn1.ObjectIdentifier
	if block, _ := pem.Decode(text); block != nil && block.Type == "EC PARAMETERS" {
		if _, err := asn1.Unmarshal(block.Bytes, &curve); err == nil {
			return curve.String(), nil
		}
	}
	return "", fault.Errorf("%s does not name a curve", path).Hint("give -newkey ec -pkeyopt ec_paramgen_curve:P-256")
}

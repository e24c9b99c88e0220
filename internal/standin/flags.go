// Package standin does the work of the programs that sanmint stands in for: openssl req, and
// kubespray's make-ssl-etcd.sh.
package standin

import (
	"crypto"
	"errors"
	"flag"
	"io"
	"strconv"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/pkg/opensslconf"
)

// ReqFlags is a command line of openssl req.
type ReqFlags struct {
	isNew, selfSigned, unencrypted bool
	key, passIn, newKey, keyOut    string
	keyOptions                     []string
	out                            string
	der                            bool
	config                         string
	requestSection, certSection    string
	options                        opensslconf.Options
	digest                         crypto.Hash
	days                           int // 0 when not given
}

// ParseReqFlags reads the flags as openssl does, with one or two dashes. The error is flag.ErrHelp for -help.
func ParseReqFlags(args []string) (*ReqFlags, error) {
	f := &ReqFlags{}
	set := f.flagSet()
	err := set.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return nil, err
	case err != nil:
		if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: "); unknown {
			return nil, fault.Usagef("req does not take %q", name).Hint("sanmint req -help lists the flags of openssl req that it does take")
		}
		return nil, fault.Usagef("%w", err)
	case set.NArg() > 0: // not quoted: it may be the second word of a passphrase
		return nil, fault.Usagef("argument %d is not a flag or a flag's value", len(args)-set.NArg()+1).
			Hint("put quotes around a value that holds spaces")
	case !f.isNew && !f.selfSigned && f.newKey == "":
		return nil, fault.Usagef("req makes new requests and does not read them").Hint("give -new, -newkey or -x509")
	}
	// The two are synonyms since OpenSSL 3.2. Before, each applied to its own kind of output only.
	f.options.Extensions = f.requestSection
	if f.certSection != "" && (f.selfSigned || f.requestSection == "") {
		f.options.Extensions = f.certSection
	}
	if f.selfSigned {
		f.options.Purpose = opensslconf.ForSelfSigned
	}
	return f, nil
}

func (f *ReqFlags) flagSet() *flag.FlagSet {
	set := flag.NewFlagSet("req", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for name, target := range map[string]*bool{
		"new": &f.isNew, "x509": &f.selfSigned, "nodes": &f.unencrypted, "noenc": &f.unencrypted,
		"batch": &f.options.Batch, "utf8": &f.options.UTF8,
	} {
		set.BoolVar(target, name, false, "")
	}
	for name, target := range map[string]*string{
		"key": &f.key, "passin": &f.passIn, "newkey": &f.newKey, "keyout": &f.keyOut, "out": &f.out, "config": &f.config,
		"subj": &f.options.Subject, "section": &f.options.Section, "reqexts": &f.requestSection, "extensions": &f.certSection,
	} {
		set.Func(name, "", func(value string) error {
			if *target = value; value == "" { // an unset shell variable must not select a default
				return errors.New("it is empty")
			}
			return nil
		})
	}
	for name, target := range map[string]*[]string{"pkeyopt": &f.keyOptions, "addext": &f.options.Added} {
		set.Func(name, "", func(value string) error {
			*target = append(*target, value)
			return nil
		})
	}
	for name, digest := range digests() {
		set.BoolFunc(name, "", func(string) error {
			f.digest = digest
			return nil
		})
	}
	set.Func("outform", "", func(value string) error {
		if f.der = strings.EqualFold(value, "DER"); !f.der && !strings.EqualFold(value, "PEM") {
			return errors.New("give PEM or DER")
		}
		return nil
	})
	set.Func("days", "", func(value string) (err error) {
		if f.days, err = strconv.Atoi(value); err != nil || f.days < 1 || f.days > option.Days.Max {
			return errors.New("give a whole number from 1 to " + strconv.Itoa(option.Days.Max))
		}
		return nil
	})
	return set
}

func digests() map[string]crypto.Hash {
	return map[string]crypto.Hash{"sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512}
}

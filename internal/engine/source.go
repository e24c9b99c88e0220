package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/spec"
)

// valuesFor returns the values of a CA option that apply to one of the authorities.
// A value that starts with no CA's name applies to all, where shared allows that.
func (r *run) valuesFor(given *option.Option, name string, all []*spec.Authority, shared bool) ([]string, error) {
	names := make([]string, len(all))
	for i, place := range all {
		names[i] = place.Name
	}
	var general, own []string
	for _, value := range r.Options.List(given) {
		target, rest, found := strings.Cut(value, "=")
		// With one CA, ca=FILE among a signer's options is the signer's own.
		switch named := found && slices.Contains(names, target) && (given != option.SignerOption || strings.Contains(rest, "=")); {
		case named && target == name:
			own = append(own, rest)
		case named:
		case len(all) > 1 && !shared:
			return nil, fault.Usagef("%s %q does not say which CA it is for", r.Options.Source(given), value).
				Hint("write NAME=%s, where NAME is one of %s", value, strings.Join(names, ", "))
		default:
			general = append(general, value)
		}
	}
	return append(general, own...), nil
}

// sourceFor returns what the options say about one CA.
func (r *run) sourceFor(place *spec.Authority, all []*spec.Authority) (*authority.Source, error) {
	if source := r.sources[place.Cert]; source != nil {
		return source, nil
	}
	var faults fault.List
	last := func(given *option.Option, shared bool) string {
		values, err := r.valuesFor(given, place.Name, all, shared)
		if faults.Add(err); len(values) > 1 && !shared {
			faults.Add(fault.Usagef("%s is given twice for one CA", given.Flag()).Hint("put a chain or a bundle in one file"))
		}
		if len(values) == 0 {
			return ""
		}
		return values[len(values)-1]
	}
	source := &authority.Source{
		CertFile:          last(option.CACert, false),
		KeyFile:           last(option.CAKey, false),
		PassphraseFile:    r.Options.Text(option.CAPassphraseFile),
		VaultPasswordFile: r.Options.Text(option.VaultPasswordFile),
		Prompt:            r.Prompt,
	}
	source.Plugin.Name, source.Plugin.SHA256 = last(option.Signer, true), last(option.SignerSHA256, true)
	source.Plugin.Timeout = time.Duration(r.Options.Number(option.SignerTimeout)) * time.Second
	source.Plugin.Options = map[string]string{}
	settings, _ := r.valuesFor(option.SignerOption, place.Name, all, true)
	for _, setting := range settings {
		key, value, found := strings.Cut(setting, "=")
		if source.Plugin.Options[key] = value; !found || !r.Options.IsSet(option.Signer) {
			faults.Add(fault.Usagef("--signer-option takes KEY=VALUE, and goes with --signer").Hint("for example: --signer vault --signer-option mount=pki"))
		}
	}
	if source.KeyFile != "" && source.Plugin.Name != "" {
		faults.Add(fault.Usagef("both --ca-key and --signer were given for one CA").Hint("give one or the other"))
	}
	if r.sources == nil {
		r.sources = map[string]*authority.Source{}
	}
	r.sources[place.Cert] = source
	return source, faults.Err()
}

// checkPins refuses CAs other than those that the user pinned.
func (r *run) checkPins(loaded []*authority.Authority) error {
	var pins []string
	for pin := range strings.FieldsFuncSeq(strings.Join(r.Options.List(option.CAFingerprint), ","), func(c rune) bool { return c == ',' }) {
		pins = append(pins, pin[strings.LastIndex(pin, "=")+1:]) // whether a CA's name or openssl's label comes first
	}
	return authority.CheckPins(loaded, pins, r.Options.Source(option.CAFingerprint))
}

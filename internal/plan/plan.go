// Package plan holds what a directory has against what is wanted, and says what to do and why.
// It is pure: plan, check mode, check and issue all get their answers from Decide.
package plan

import (
	"crypto"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/state"
	"github.com/sanmint/sanmint/pkg/sans"
	"github.com/sanmint/sanmint/pkg/signer"
)

// Goal is how far a run takes each leaf.
type Goal int

// The goals.
const (
	Certify      Goal = iota // a key and a good certificate
	MakeRequests             // a key and a CSR
	SignRequests             // a good certificate for each CSR
	Renew                    // a fresh certificate, due or not
	Accept                   // put certificates that were signed elsewhere in place, and sign none
)

// Rules are the same for every leaf of a run.
type Rules struct {
	Goal       Goal
	Now        time.Time
	Rekey      bool
	PruneNames bool
	Days       int         // the user's setting, which overrides a leaf's own lifetime; or 0
	KeyType    pki.KeyType // the user's setting, which replaces keys of other types; or ""
}

// CA is what the planner needs to know about a leaf's authority.
type CA struct {
	Trusted   []*x509.Certificate
	CanSign   bool
	NotAfter  time.Time // when the chain that signs ends; zero if that is not known
	IsRetired func(chain []*x509.Certificate) bool
	IsRevoked func(issue state.Issue) bool // by serial or by key
	// Owner returns the file whose profile had this key certified, if any, and whether it is still there.
	Owner func(keyID string) (file string, present bool)
}

// Held is what the directory has for one leaf. A file that is there but unusable has its error set.
type Held struct {
	Chain      []*x509.Certificate
	ChainErr   error
	Key        crypto.PublicKey
	KeyErr     error
	PendingKey crypto.PublicKey
	Request    *x509.CertificateRequest
	RequestErr error
	Arrived    []*x509.Certificate // signed elsewhere, and not yet in place
	Shipped    bool                // Chain came from the leaf's host, and is not in the directory
	Stale      string              // why a kubeconfig's other content is out of date
	KeptServer string              // a kubeconfig's server, where this run would give another only for want of a variable
	Record     state.Record
}

// Action is what a step does.
type Action string

// The actions.
const (
	Keep    Action = "unchanged"
	Create  Action = "create"
	Reissue Action = "reissue" // for the goal MakeRequests, a new CSR
	Install Action = "install" // put a certificate that was signed elsewhere in place, with its key
	Update  Action = "update"  // rewrite a kubeconfig around the same certificate
	Skip    Action = "skip"
)

// KeySource says which key a step certifies.
type KeySource int

// The key sources.
const (
	LiveKey KeySource = iota
	PendingKey
	NewKey
	RemoteKey // known only by its public half
)

// The rules that a Reason can cite. check reports its findings under the same names.
const (
	Missing       = "missing"
	Unreadable    = "unreadable"
	KeyMissing    = "key-missing"
	KeyMismatch   = "key-mismatch"
	Untrusted     = "untrusted-issuer"
	Expired       = "expired"
	ExpiredIssuer = "expired-issuer"
	NotYetValid   = "not-yet-valid"
	Revoked       = "revoked"
	Retired       = "old-ca"
	Drift         = "drift"
	Waiting       = "not-installed"
	Routine       = "routine" // nothing is wrong yet
)

// Reason is one cause of a step.
type Reason struct {
	Rule, Text string
}

// Step is the decision for one leaf.
type Step struct {
	Leaf    *spec.Leaf
	Action  Action
	Reasons []Reason

	Key       KeySource
	KeyType   pki.KeyType // of a NewKey; "" for the run's default
	PublicKey []byte      // DER; nil for a NewKey
	InService bool        // a certificate relies on the live key

	CommonName string
	Days       int // 0 until Settle gives a new leaf its lifetime
	Gained     []sans.Name
	Lost       []sans.Name
	Kept       []sans.Name // in the certificate, and of an origin that this run cannot see
	KeptUsages []string
	KeptServer string // of a kubeconfig

	Current *Current            // nil when there is no readable certificate
	Arrived []*x509.Certificate // what an Install puts in place
	CSR     []byte              // the request on disk, where it asks for exactly the plan

	Outcome Outcome // filled in by whoever carries the step out

	stale     bool
	inherited *signer.Spec // what the current certificate passes on, without its DNS and IP names
}

// Outcome is what a report needs to know of a new certificate or request.
type Outcome struct {
	NotAfter int64
	Clipped  bool   // by the CA's end
	Shorter  bool   // by the signer
	PEM      []byte // only when it is to be shipped
}

// Current sums up the certificate that is there, so that a large run need not keep it parsed.
type Current struct {
	state.Issue
	Ends       int64 // when it, or an intermediate that it carries, expires
	Days       int
	Own        bool // a trusted CA signed it, and for this leaf
	Adopted    bool
	Shipped    bool
	Advertised string
	OtherName  bool // its common name stands, though the profile gives another
}

// Signs reports whether the step needs a CA.
func (s *Step) Signs() bool { return s.Action == Create || s.Action == Reissue }

// Changes reports whether the step writes anything.
func (s *Step) Changes() bool { return s.Action != Keep && s.Action != Skip }

// Postpone leaves the certificate as it is, due or not. A kubeconfig around it is still brought up to date.
func (s *Step) Postpone() {
	if s.Action = Skip; s.stale && s.Key == LiveKey {
		s.Action = Update
	}
}

// PassOver leaves the leaf's files as they are, and gives the cause as the only reason.
func (s *Step) PassOver(cause string) { s.Action, s.Reasons = Skip, []Reason{{Routine, cause}} }

// Surplus lists what the leaf keeps, though this run does not give it.
func (s *Step) Surplus() []string {
	surplus := sans.Strings(s.Kept)
	if s.KeptServer != "" {
		surplus = append(surplus, "server "+s.KeptServer)
	}
	return append(surplus, s.KeptUsages...)
}

// Cites reports whether one of the step's reasons is under this rule.
func (s *Step) Cites(rule string) bool {
	return slices.ContainsFunc(s.Reasons, func(reason Reason) bool { return reason.Rule == rule })
}

func (s *Step) because(rule, format string, args ...any) {
	s.Reasons = append(s.Reasons, Reason{rule, fmt.Sprintf(format, args...)})
}

// decision is one call of Decide.
type decision struct {
	*Step
	Rules
	ca      *CA
	held    *Held
	cert    *x509.Certificate   // the current leaf, or nil
	issuers []*x509.Certificate // from its issuer up to a trusted CA, or nil
	// The key was certified for another file, and moved or copied here.
	moved, copied bool
}

// Decide plans one leaf. An error means that nothing safe can be done about it.
func Decide(leaf *spec.Leaf, held *Held, ca *CA, rules Rules) (*Step, error) {
	d := &decision{Step: &Step{Leaf: leaf, Action: Keep, CommonName: leaf.CommonName, stale: held.Stale != ""}, Rules: rules, ca: ca, held: held}
	d.inspect()
	if err := d.spareAuthority(); err != nil {
		return d.Step, err
	}
	if done, err := d.acceptArrival(); done || err != nil {
		return d.Step, err
	}
	if rules.Goal == SignRequests && held.Request == nil && held.RequestErr == nil {
		d.Action = Skip
		d.because(Missing, "there is no %s", leaf.CSR())
		return d.Step, nil
	}
	if err := d.chooseKey(); err != nil {
		return d.Step, err
	}
	if rules.Goal == MakeRequests {
		d.decideRequest()
		return d.Step, nil
	}
	d.decideCertificate()
	err := d.vetRequest()
	if d.Action == Keep {
		d.inherited, d.PublicKey = nil, nil // a large rerun would hold them for nothing
	}
	return d.Step, err
}

// Package engine runs sanmint's jobs for every front: it loads, locks, plans and applies.
package engine

import (
	"context"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/sanmint/sanmint/internal/authority"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/plan"
	"github.com/sanmint/sanmint/internal/profile"
	"github.com/sanmint/sanmint/internal/resolve"
	"github.com/sanmint/sanmint/internal/spec"
	"github.com/sanmint/sanmint/internal/store"
)

// Request is one job, as a front hands it over. Every field may be left out.
type Request struct {
	Options option.Values
	Args    []string
	// Inventory, when set, is used instead of the sources that Options name.
	Inventory *inventory.Inventory
	Stdin     io.Reader
	DryRun    bool

	// Incoming holds public files from other machines, by host. With Ship, the report has Outgoing.
	Incoming map[string]Shipment
	Ship     bool
	// Detailed lists the names of new certificates in the report, as Gained.
	Detailed bool

	Progress func(done, total int)                 // called from several goroutines
	Prompt   func(question string) ([]byte, error) // asks for a secret

	Now       time.Time                    // zero for the present
	Intercept func(operation string) error // see store.Dir
}

// run is the state of one job.
type run struct {
	Request
	ctx context.Context //nolint:containedctx // a run lasts for one call
	dir *store.Dir

	profile   *profile.Profile
	blueprint *spec.Blueprint
	limited   map[string]bool // nil without a limit
	outside   map[string]bool // the inventory's hosts that the limit leaves out
	limitErr  error           // the limit matches no inventory host, though it may match a departed one
	resolver  *resolve.Resolver
	sources   map[string]*authority.Source // by the CA's file

	// keyTypeHosts are those that set the key type, where the inventory does. No other host's key is replaced for it.
	keyTypeHosts   map[string]bool
	defaultDays    int
	defaultKeyType pki.KeyType
	warnings       []string
}

func newRun(ctx context.Context, request Request) *run {
	// Settings from the inventory are added to a copy, so that a caller can use its options again.
	options := option.Values{}
	maps.Copy(options, request.Options)
	request.Options = options
	return &run{Request: request, ctx: ctx, defaultDays: defaultDays, defaultKeyType: pki.DefaultKeyType, warnings: []string{}}
}

// Lifetimes where nothing says otherwise: kubeadm's.
const (
	defaultDays   = 365
	defaultCADays = 3650
)

func (r *run) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// flags repeats options for a command that the user is told to run next.
func (r *run) flags(options ...*option.Option) (words []string) {
	for _, given := range options {
		for _, value := range r.Options.List(given) {
			words = append(words, given.Flag(), value)
		}
	}
	return words
}

func (r *run) now() time.Time {
	if r.Now.IsZero() {
		return time.Now()
	}
	return r.Now
}

func (r *run) close() {
	for _, source := range r.sources {
		source.Close()
	}
}

// Issue converges a directory on an inventory or, given names as arguments, makes one certificate.
func Issue(ctx context.Context, request Request) (*Report, error) {
	if len(request.Args) > 0 {
		return newRun(ctx, request).issueSingle()
	}
	return fromInventory(ctx, request, plan.Certify, option.ForIssue)
}

// CSR makes keys, requests and openssl.conf.
func CSR(ctx context.Context, request Request) (*Report, error) {
	return fromInventory(ctx, request, plan.MakeRequests, option.ForCSR)
}

// Sign makes certificates for the requests in the directory, or in Incoming.
func Sign(ctx context.Context, request Request) (*Report, error) {
	return fromInventory(ctx, request, plan.SignRequests, option.ForSign)
}

// Install verifies the certificates in Incoming, and puts them in place.
func Install(ctx context.Context, request Request) (*Report, error) {
	return fromInventory(ctx, request, plan.Accept, option.ForInstall)
}

// Converge does what Issue does, for a blueprint that the caller made.
func Converge(ctx context.Context, request Request, blueprint *spec.Blueprint) (*Report, error) {
	r := newRun(ctx, request)
	r.blueprint = blueprint
	return r.converge(plan.Certify)
}

func fromInventory(ctx context.Context, request Request, goal plan.Goal, options []*option.Option) (*Report, error) {
	r := newRun(ctx, request)
	if err := r.loadBlueprint(options); err != nil {
		return nil, err
	}
	return r.converge(goal)
}

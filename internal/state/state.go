// Package state is the one file in which a directory remembers what its certificates cannot say.
// It holds no secret, and the PEM files stay the truth: without it, a directory is adopted.
package state

import (
	"bufio"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/pkg/sans"
)

// Version is the format that this build writes, and the newest that it reads.
const Version = 1

// State is the file's content. Rotations and records are keyed by the path of a certificate.
type State struct {
	Version   int                  `json:"version"`
	Rotations map[string]*Rotation `json:"rotations,omitempty"`
	Revoked   []Issue              `json:"revoked,omitempty"` // kept past expiry, since the keys stay revoked
	// Records stay encoded, which takes half the memory, and spares a small run from decoding them all.
	Records map[string]json.RawMessage `json:"certificates,omitempty"`

	mutex sync.RWMutex
}

// Record returns what is known about a certificate file, which may be nothing. It is safe for concurrent use.
func (s *State) Record(file string) (record Record) {
	s.mutex.RLock()
	encoded := s.Records[file]
	s.mutex.RUnlock()
	if encoded != nil && json.Unmarshal(encoded, &record) != nil {
		return Record{} // the certificate is then adopted, as if there were no state
	}
	return record
}

// Files returns, in order, the files that have a record. It is safe for concurrent use.
func (s *State) Files() []string {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.Sorted(maps.Keys(s.Records))
}

// SetRecord replaces a file's record. It is safe for concurrent use.
func (s *State) SetRecord(file string, record *Record) {
	encoded, _ := json.Marshal(record) // it has only texts, numbers and booleans
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.Records[file] = encoded
}

// Record is what is known about one certificate file.
type Record struct {
	Profile    string   `json:"profile,omitempty"`
	Host       string   `json:"host,omitempty"`
	Key        string   `json:"key,omitempty"`        // only where the path is not the conventional one
	Remote     bool     `json:"remote,omitempty"`     // the key lives on its host, not here
	Planned    string   `json:"planned,omitempty"`    // the serial that has all that its profile wanted, or that a rotation ended on
	Inherited  bool     `json:"inherited,omitempty"`  // the subject is another tool's, and stands
	Days       int      `json:"days,omitempty"`       // only where the CA's end cut the lifetime short
	Advertised string   `json:"advertised,omitempty"` // the address that a member's peers dial
	Server     []string `json:"server,omitempty"`     // the variables that gave a kubeconfig its server
	Origins    Origins  `json:"origins,omitempty"`
	Issued     []Issue  `json:"issued,omitempty"`
}

// Issue is one certificate, current or replaced.
type Issue struct {
	Serial  string `json:"serial"`       // hex
	Key     string `json:"key"`          // pki.KeyID
	CA      string `json:"ca,omitempty"` // the start of its authority key identifier
	Expires int64  `json:"expires"`
}

// Rotation is a change of CA that is under way.
type Rotation struct {
	Switched bool     `json:"switched"`
	Signer   string   `json:"signer"` // the fingerprint of the new CA
	New      []string `json:"new"`    // the fingerprints that stay
	Added    []string `json:"added"`  // those of them that were not trusted before
}

// IssueOf returns a certificate's entry.
func IssueOf(cert *x509.Certificate) Issue {
	return Issue{cert.SerialNumber.Text(16), pki.KeyID(cert.RawSubjectPublicKeyInfo), caTag(cert.AuthorityKeyId), cert.NotAfter.Unix()}
}

// IsFrom reports whether the certificate names ca's key as its issuer's.
func (i Issue) IsFrom(ca *x509.Certificate) bool { return i.CA == caTag(ca.SubjectKeyId) }

// caTag is long enough to tell one directory's few CAs apart.
func caTag(keyID []byte) string { return hex.EncodeToString(keyID[:min(len(keyID), 4)]) }

// Has reports whether the serial was issued for this file.
func (r *Record) Has(serial string) bool {
	return slices.ContainsFunc(r.Issued, func(issue Issue) bool { return issue.Serial == serial })
}

// Remember adds certificates to Issued, and forgets those that have expired.
func (r *Record) Remember(now time.Time, issues ...Issue) {
	r.Issued = slices.Clone(r.Issued)
	for _, issue := range issues {
		if !r.Has(issue.Serial) {
			r.Issued = append(r.Issued, issue)
		}
	}
	r.Issued = slices.DeleteFunc(r.Issued, func(issue Issue) bool { return issue.Expires < now.Unix() })
}

// Origins lists, in each entry, a variable and then the names that it gave: "ip IP:10.0.0.1".
type Origins []string

// Origin says that a variable gave a name.
type Origin struct {
	Variable string
	Name     sans.ID
}

// OriginsOf joins neighbours with the same variable into one entry.
func OriginsOf(list []Origin) (origins Origins) {
	var entry []byte
	for i, origin := range list {
		if len(entry) == 0 {
			entry = append(entry, strings.ReplaceAll(origin.Variable, " ", "_")...)
		}
		entry = append(append(entry, ' '), origin.Name.String()...)
		if i+1 == len(list) || list[i+1].Variable != origin.Variable {
			origins, entry = append(origins, string(entry)), entry[:0]
		}
	}
	return origins
}

// Index returns the variables that gave each name, keyed by the name's text.
func (o Origins) Index() map[string][]string {
	index := map[string][]string{}
	for _, entry := range o {
		variable, names, _ := strings.Cut(entry, " ")
		for name := range strings.FieldsSeq(names) {
			index[name] = append(index[name], variable)
		}
	}
	return index
}

// Parse reads a state file; nil data is an empty state.
func Parse(data []byte, path string) (*State, error) {
	state := &State{Rotations: map[string]*Rotation{}, Records: map[string]json.RawMessage{}}
	if data == nil {
		return state, nil
	}
	err := json.Unmarshal(data, state)
	if state.Version > Version {
		return nil, fault.Errorf("%s has format version %d, and this sanmint reads up to %d", path, state.Version, Version).
			Hint("upgrade sanmint")
	}
	if err != nil || state.Version < 1 || state.Rotations == nil || state.Records == nil {
		return nil, fault.Errorf("%s is damaged", path).
			Hint("restore it, or delete it: sanmint then adopts the certificates as they are, and forgets replaced ones")
	}
	return state, nil
}

// Encode writes the file's content, a record on each line so that its changes can be read in a diff.
func (s *State) Encode(w io.Writer) error {
	head, err := json.Marshal(&State{Version: Version, Rotations: s.Rotations, Revoked: s.Revoked})
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, `%s,"certificates":{`, head[:len(head)-1])
	separator := ""
	for _, name := range s.Files() {
		quoted, _ := json.Marshal(name) // a string always encodes
		fmt.Fprintf(out, "%s\n%s:%s", separator, quoted, s.Records[name])
		separator = ","
	}
	fmt.Fprint(out, "\n}}\n")
	return out.Flush()
}

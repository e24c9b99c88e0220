package modules

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
)

// The options that move public files between hosts, in tasks' results.
var (
	ship = &option.Option{
		Name: "ship", Kind: option.Switch,
		Help: "return, as outgoing, the public files that the other side needs next",
	}
	incoming = &option.Option{
		Name: "incoming",
		Help: "the outgoing value of an earlier task, or a list of those",
	}
)

func (t *task) setIncoming(raw json.RawMessage) error {
	if bytes.Equal(raw, []byte("null")) {
		return nil
	}
	if !bytes.HasPrefix(raw, []byte("[")) {
		raw = bytes.Join([][]byte{[]byte("["), []byte("]")}, raw)
	}
	var results []map[string]engine.Shipment
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&results); err != nil {
		return fault.Usagef("%s is not what a module returned: %w", incoming.Key(), err).Hint("give %s", incoming.Help)
	}
	t.incoming = map[string]engine.Shipment{}
	for _, shipments := range results {
		maps.Copy(t.incoming, shipments)
	}
	return nil
}

package modules

import (
	"context"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/pki"
	"github.com/sanmint/sanmint/internal/textfile"
)

var confDest = &option.Option{Name: "dest", Path: true, Help: "write the configuration to `FILE`; unset, it is only returned"}

func opensslConfModule() *module {
	options := offered(option.ForConf, confDest, option.Owner, option.Group, option.Mode)
	return &module{name: "openssl_conf", options: options, needs: needsHosts, run: writeConfiguration}
}

func writeConfiguration(ctx context.Context, t *task) (any, error) {
	configuration, err := engine.Conf(ctx, t.request())
	if err != nil {
		return nil, err
	}
	result := struct {
		*engine.Configuration
		Changed bool         `json:"changed"`
		Diff    []difference `json:"diff,omitempty"`
	}{Configuration: configuration}
	dest := t.values.Text(confDest)
	if dest == "" {
		return result, nil
	}
	access, err := t.access()
	if err != nil {
		return nil, err
	}
	before, _ := textfile.ReadFileBytes(dest, pki.MaxFileSize) // a file that is not there has no lines
	if result.Changed, err = configuration.Save(dest, access, t.Check); t.Diff && result.Changed {
		result.Diff = []difference{compare(dest, dest, string(before), configuration.Text)}
	}
	return result, err
}

package modules

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sanmint/sanmint/internal/engine"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/option"
	"github.com/sanmint/sanmint/internal/store"
	"github.com/sanmint/sanmint/internal/textfile"
)

const (
	contextKey = "_sanmint"
	maxInput   = 1 << 30 // the requests and certificates of over 100,000 hosts
)

// play is what the action plugin adds to a task's arguments.
type play struct {
	Groups   map[string][]string       `json:"groups"`
	HostVars map[string]map[string]any `json:"hostvars"`
	Vaulted  []string                  `json:"vaulted"` // the values in HostVars that came out of Ansible Vault
	// Environment is the task's. It travels here because Ansible would put it on a command line, tokens included.
	Environment map[string]string `json:"environment"`
	attachments
}

// attachments is what the controller decides for the target.
type attachments struct {
	Limit       string    `json:"limit"` // at first the play's --limit
	Profile     string    `json:"profile,omitempty"`
	ProfileText string    `json:"profile_text,omitempty"` // of a profile file, which only the controller has
	Tree        *hostTree `json:"tree,omitempty"`
}

// task is one call of a module.
type task struct {
	*module
	Check bool `json:"_ansible_check_mode"`
	Diff  bool `json:"_ansible_diff"`
	Play  play `json:"_sanmint"`

	values    option.Values
	incoming  map[string]engine.Shipment
	inventory *inventory.Inventory
}

func readTask(m *module, file []string, stdin io.Reader) (*task, error) {
	var data []byte
	var err error
	if len(file) > 0 {
		data, err = textfile.ReadFileBytes(file[0], maxInput)
	} else {
		data, err = textfile.ReadBytes(stdin, "standard input", maxInput)
	}
	if err != nil {
		return nil, err
	}
	t := &task{module: m, values: option.Values{}}
	var arguments map[string]json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // YAML makes a very large integer of some IPv6 addresses
	if err := json.Unmarshal(data, &arguments); err != nil {
		return nil, fmt.Errorf("the module's input is not a JSON object: %w", err)
	}
	if err := decoder.Decode(t); err != nil {
		return nil, fmt.Errorf("the module's input is not what the action plugin writes: %w", err)
	}
	if err := t.setArguments(arguments); err != nil {
		return nil, err
	}
	t.inventory, err = inventory.FromResolved(inventory.Resolved{Source: "inventory", Groups: t.Play.Groups, HostVars: t.Play.HostVars})
	return t, err
}

// execute runs the module, on its target.
func (t *task) execute(ctx context.Context) (any, error) {
	for name, value := range t.Play.Environment {
		if err := os.Setenv(name, value); err != nil {
			return nil, fmt.Errorf("environment: %q: %w", name, err)
		}
	}
	if t.Play.ProfileText != "" {
		file, err := os.CreateTemp("", "sanmint-profile-*.yml")
		if err != nil {
			return nil, err
		}
		defer os.Remove(file.Name())
		_, err = file.WriteString(t.Play.ProfileText)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		t.Play.Profile = file.Name()
	}
	err := errors.Join(t.override(option.Profile, t.Play.Profile), t.override(option.Limit, t.Play.Limit))
	if err == nil {
		err = t.settle(ctx)
	}
	if err != nil {
		return nil, err
	}
	if slices.Contains(t.options, option.Dir) && !t.values.IsSet(option.Dir) {
		return nil, fault.Usagef("missing required arguments: dir").Hint("give the task a dir, or the hosts a variable %s", option.Dir.Variable())
	}
	return t.run(ctx, t)
}

// override replaces an option's value, unless the text is empty.
func (t *task) override(o *option.Option, text string) error {
	if text != "" {
		delete(t.values, o)
	}
	return t.values.Set(o, o.Key(), text)
}

// settle fills in the options that the task leaves to the environment and the inventory.
func (t *task) settle(ctx context.Context) (err error) {
	if err := t.values.SetFromEnvironment(t.options, t.getenv); err != nil {
		return err
	}
	t.values, err = engine.Settings(ctx, t.request(), t.options)
	return err
}

func (t *task) getenv(name string) string {
	if value, set := t.Play.Environment[name]; set {
		return value
	}
	return os.Getenv(name)
}

func (t *task) request() engine.Request {
	return engine.Request{
		Options: t.values, Inventory: t.inventory, DryRun: t.Check, Detailed: t.Diff,
		Incoming: t.incoming, Ship: t.values.On(ship),
	}
}

// conceal keeps vaulted values out of a message that would quote them.
func (t *task) conceal(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, secret := range t.Play.Vaulted {
		if secret = strings.TrimSpace(secret); secret != "" {
			quoted := fmt.Sprintf("%q", secret)
			message = strings.NewReplacer(quoted, `"********"`, secret, "********").Replace(message)
		}
	}
	return errors.New(message)
}

// access returns the owner and modes that the task asks for.
func (t *task) access() (store.Access, error) {
	text := t.values.Text
	access, err := store.ParseAccess(text(option.Owner), text(option.Group), text(option.Mode), text(option.DirMode))
	if t.Check && !fault.IsUsage(err) {
		return access, nil // an earlier task that check mode skipped may create the user
	}
	return access, err
}

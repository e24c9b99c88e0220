// Package modules is the Ansible front: the modules of the collection sanmint.pki, each a file.
//
// A module reads one flat JSON object, as Ansible's binary modules do, and prints one. Before a module
// runs on its target, the action plugin asks the controller's binary what to send along (see prepare).
package modules

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
)

// The first arguments that select this front. A module's name follows, then its input file, unless that is standard input.
const (
	runCommand     = "ansible-module"
	prepareCommand = "ansible-prepare"
)

// module is one module of the collection.
type module struct {
	name     string
	options  []*option.Option
	required []*option.Option
	needs    needs
	// attach, when set, runs on the controller and adds to what is sent.
	attach func(*task, *attachments) error
	run    func(context.Context, *task) (any, error)
}

// needs is how much of the inventory a module reads.
type needs int

const (
	needsNothing  needs = iota
	needsSettings       // the variables that set its options
	needsHosts          // also those that the profile names
)

func all() []*module {
	return []*module{
		certsModule(), cliModule(), csrModule(), doctorModule(), infoModule(), installModule(), kubesprayLinksModule(),
		opensslConfModule(), placeModule(), revokeModule(), rotateModule(), sansModule(), signModule(), surveyModule(),
	}
}

// offered returns the options of a command that make sense in a task, and the module's own.
func offered(shared []*option.Option, own ...*option.Option) []*option.Option {
	return append(slices.DeleteFunc(slices.Clone(shared), func(o *option.Option) bool { return o.Terminal }), own...)
}

// Handles reports whether the arguments, without the program's name, are for this front.
func Handles(args []string) bool {
	return len(args) > 0 && (args[0] == runCommand || args[0] == prepareCommand)
}

// failure is the result of a module that failed.
type failure struct {
	Failed  bool   `json:"failed"`
	Changed bool   `json:"changed"`
	Message string `json:"msg"`
}

// Run prints a module's result as one line, and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout io.Writer) int {
	status := 0
	result, err := dispatch(ctx, args, stdin)
	if err != nil {
		status, result = 1, failure{Failed: true, Message: err.Error()}
	}
	if json.NewEncoder(stdout).Encode(result) != nil {
		return 1
	}
	return status
}

func dispatch(ctx context.Context, args []string, stdin io.Reader) (any, error) {
	known := all()
	i := slices.IndexFunc(known, func(m *module) bool { return len(args) > 1 && m.name == args[1] })
	if i < 0 || len(args) > 3 {
		return nil, fault.Usagef("%q names no module", args).Hint("ansible-doc -l sanmint.pki lists them")
	}
	t, err := readTask(known[i], args[2:], stdin)
	if err != nil {
		return nil, err
	}
	job := t.execute
	if args[0] == prepareCommand {
		job = t.prepare
	}
	result, err := job(ctx)
	return result, t.conceal(err)
}

package doctor

import (
	"os"
	"slices"

	"github.com/sanmint/sanmint/internal/doctor/etcdconf"
	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/internal/option"
)

func readConfigs(values option.Values) ([]*etcdconf.Config, error) {
	var readers []func(root string) (*etcdconf.Config, error)
	for _, path := range values.List(Config) {
		readers = append(readers, func(root string) (*etcdconf.Config, error) { return etcdconf.FromFile(path, root) })
	}
	if flags := values.List(EtcdFlags); len(flags) > 0 {
		readers = append(readers, func(root string) (*etcdconf.Config, error) { return etcdconf.FromFlags(flags, root) })
	}
	roots, err := rootsFor(len(readers), values.List(Root))
	if err != nil {
		return nil, err
	}
	if values.IsSet(PID) {
		roots = append(roots, "")
		readers = append(readers, func(string) (*etcdconf.Config, error) { return etcdconf.FromProcess(values.Number(PID)) })
	}
	version, known := etcdconf.ParseVersion(values.Text(EtcdVersion))
	if values.IsSet(EtcdVersion) && (!known || version.Before(3, 4)) {
		return nil, fault.Usagef("%s: %q is not a version from 3.4 on", values.Source(EtcdVersion), values.Text(EtcdVersion)).
			Hint("give what etcd --version prints, such as 3.5.21")
	}
	var configs []*etcdconf.Config
	var faults fault.List
	for i, read := range readers {
		config, err := read(roots[i])
		if faults.Add(err); err != nil {
			continue
		}
		if known {
			config.Version = version
		}
		config.SetVersion(config.Version)
		configs = append(configs, config)
	}
	return configs, faults.Err()
}

func rootsFor(configs int, roots []string) ([]string, error) {
	for _, root := range roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			return nil, fault.Errorf("the root %s is not a directory", root).Hint("name the directory that stands for the member's /")
		}
	}
	switch {
	case len(roots) == 0:
		return make([]string, configs), nil
	case len(roots) == configs:
		return slices.Clone(roots), nil
	case len(roots) == 1 && configs > 1:
		return slices.Repeat(roots, configs), nil
	}
	return nil, fault.Usagef("--root was given for %d, but there are %d configurations", len(roots), configs).
		Hint("give one --root for all, or one for each --config, in the same order")
}

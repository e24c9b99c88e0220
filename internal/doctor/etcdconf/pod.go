package etcdconf

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sanmint/sanmint/internal/fault"
)

// applyPod reads the etcd container of a static pod, such as kubeadm writes.
func (c *Config) applyPod(path string, pod *yaml.Node) error {
	for _, container := range field(pod, "spec", "containers").Content {
		for _, variable := range field(container, "env").Content {
			value := field(variable, "value")
			c.environ[field(variable, "name").Value] = Setting{Value: value.Value, File: path, Line: value.Line}
		}
		var command []word
		for _, arg := range slices.Concat(field(container, "command").Content, field(container, "args").Content) {
			command = append(command, word{c.expandReferences(resolved(arg).Value), path, arg.Line})
		}
		flags, found := c.etcdArguments(command)
		if !found {
			clear(c.environ)
			continue
		}
		c.applyFlags(flags)
		c.workDir = cmp.Or(field(container, "workingDir").Value, "/")
		c.applyMounts(field(container, "volumeMounts"), field(pod, "spec", "volumes"))
		image, _, _ := strings.Cut(field(container, "image").Value, "@")
		c.Version, _ = ParseVersion(image[strings.LastIndex(image, ":")+1:])
		return nil
	}
	return fault.Errorf("%s: no container of this pod runs etcd", path).
		Hint("kubeadm's manifest is /etc/kubernetes/manifests/etcd.yaml")
}

// expandReferences fills in $(NAME), which the kubelet leaves as it is when NAME is not set.
func (c *Config) expandReferences(text string) string {
	var replacements []string
	for name, variable := range c.environ {
		replacements = append(replacements, "$("+name+")", variable.Value)
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

func (c *Config) applyMounts(mounts, volumes *yaml.Node) {
	for _, m := range mounts.Content {
		for _, volume := range volumes.Content {
			host := field(volume, "hostPath", "path").Value
			if host != "" && field(volume, "name").Value == field(m, "name").Value {
				c.mounts = append(c.mounts, mount{field(m, "mountPath").Value, filepath.Join(host, field(m, "subPath").Value)})
			}
		}
	}
	// The innermost mount wins.
	slices.SortStableFunc(c.mounts, func(a, b mount) int { return len(b.inside) - len(a.inside) })
}

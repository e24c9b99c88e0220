package inventory

import (
	"context"
	"path/filepath"

	"github.com/sanmint/sanmint/internal/inventory/tree"
)

// addKubesprayGroups fills the groups that kubespray makes as it starts. Its sample inventory declares no k8s_cluster,
// and yet keeps the cluster's name and its API server's addresses in group_vars/k8s_cluster.
// Only a group that has variables and no hosts is filled: on their own, those variables would apply to nothing.
func (l *loader) addKubesprayGroups(context.Context) error {
	for _, implied := range []struct {
		name    string
		sources []string
	}{
		{"kube_control_plane", []string{"kube-master"}},
		{"kube_node", []string{"kube-node"}},
		{"calico_rr", []string{"calico-rr"}},
		{"k8s_cluster", []string{"kube_control_plane", "kube-master", "kube_node", "kube-node", "calico_rr", "calico-rr"}},
	} {
		hosts := l.currentMembers(implied.sources...)
		if len(hosts) == 0 || len(l.currentMembers(implied.name)) > 0 {
			continue
		}
		hasVars, err := l.hasGroupVars(implied.name)
		if err == nil && hasVars {
			err = l.fillGroup(implied.name, hosts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) currentMembers(names ...string) (hosts []*host) {
	for _, name := range names {
		if g := l.groupsByName[name]; g != nil {
			hosts = append(hosts, g.collectMembers()...)
		}
	}
	return hosts
}

func (l *loader) hasGroupVars(name string) (bool, error) {
	for _, dir := range l.varsDirs {
		groupVars, err := l.openVarsDir(filepath.Join(dir, "group_vars"))
		if err != nil {
			return false, err
		}
		if files, err := groupVars.find(name); len(files) > 0 || err != nil {
			return true, err
		}
	}
	g := l.groupsByName[name]
	return g != nil && len(g.inline) > 0, nil
}

func (l *loader) fillGroup(name string, hosts []*host) error {
	at := &tree.Node{File: hosts[0].file}
	g, err := l.addGroup(name, at)
	if err == nil {
		err = l.addHosts(g, hostNames(hosts), "", at)
	}
	if err != nil {
		return err
	}
	return l.reconcile()
}

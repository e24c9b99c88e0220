package inventory_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/sanmint/sanmint/internal/inventory"
	"github.com/sanmint/sanmint/internal/testkit"
)

func TestExamples(t *testing.T) {
	for _, example := range []struct {
		source         string
		members        []string
		variable, want string
	}{
		{"ec2.ini", []string{"master-01", "master-02", "master-03"}, "access_ip", "ec2-203-0-113-7.eu-west-1.compute.amazonaws.com"},
		{"bare-metal", []string{"etcd1", "etcd2", "etcd3"}, "loadbalancer_apiserver.address", "192.0.2.100"},
		{"srv.ini", []string{"thor01.example.com", "thor02.example.com", "thor03.example.com"}, "sanmint_discovery_srv", "example.com"},
	} {
		inv, err := inventory.Load(t.Context(), inventory.Options{Sources: []string{filepath.Join(testkit.Root(), "examples/inventory", example.source)}})
		testkit.Must(t, err)
		if members, _ := inv.Group("etcd"); !slices.Equal(members, example.members) {
			t.Errorf("%s: members are %q", example.source, members)
		}
		value, _, err := inv.Lookup(example.members[0], example.variable)
		if err != nil || value.Data != example.want {
			t.Errorf("%s: %s is %v, %v", example.source, example.variable, value.Data, err)
		}
	}
}

package etcdtest

import (
	"testing"

	"github.com/sanmint/sanmint/internal/testkit"
)

func TestALoadOutlivesARestart(t *testing.T) {
	for _, version := range testkit.EtcdVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			config := Config{Version: version}
			cluster := Start(t, config, config, config)
			load := cluster.Load(TLS{})
			cluster[0].Stop()
			load.Await(6)
			cluster[0].Restart()
			if report := load.Verify(); len(report.Retried) == 0 || len(report.Acknowledged) < 7 {
				t.Errorf("the stopped member went unnoticed: %+v", report)
			}
		})
	}
}

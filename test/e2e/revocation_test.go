package e2e

import (
	"path/filepath"

	"github.com/sanmint/sanmint/internal/testkit/etcdtest"
)

func (s *etcdSite) crlPath() string { return filepath.Join(s.dir, "ca.crl") }

func (s *etcdSite) enforceCRL(member *etcdtest.Member) {
	s.t.Helper()
	member.SetFlags("--client-crl-file="+s.crlPath(), "--peer-crl-file="+s.crlPath())
	member.Restart()
}

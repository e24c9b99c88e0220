package etcdconf

import (
	"net/url"
	"strings"

	"github.com/sanmint/sanmint/internal/fault"
	"github.com/sanmint/sanmint/pkg/sans"
)

var urlFlags = []string{
	"listen-client-urls", "listen-client-http-urls", "listen-metrics-urls", "listen-peer-urls",
	"advertise-client-urls", "initial-advertise-peer-urls", "initial-cluster",
}

// URL is one entry of a flag that lists URLs.
type URL struct {
	*url.URL
	Member  string // in --initial-cluster
	Setting Setting
}

// Secure reports whether the URL means TLS.
func (u URL) Secure() bool { return u.Scheme == "https" || u.Scheme == "unixs" }

// URLs returns the entries of the flags, in order.
func (c *Config) URLs(names ...string) []URL {
	var all []URL
	for _, name := range names {
		urls, _ := c.parseURLs(name) // finish has refused the bad ones
		all = append(all, urls...)
	}
	return all
}

func (c *Config) parseURLs(name string) ([]URL, error) {
	var urls []URL
	for _, entry := range c.List(name) {
		u, text := URL{Setting: c.settings[name]}, entry
		if name == "initial-cluster" {
			u.Member, text, _ = strings.Cut(entry, "=")
		}
		var err error
		u.URL, err = url.Parse(text)
		socket := err == nil && (u.Scheme == "unix" || u.Scheme == "unixs")
		if !socket && (err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Port() == "") {
			return nil, fault.Errorf("%s: %s holds %q, which is not a URL that etcd takes", u.Setting.Place(), u.Setting.Label(), sans.Redact(entry)).
				Hint("write it as https://HOST:PORT, after NAME= in the initial cluster; for values that a script fills in, use --pid")
		}
		urls = append(urls, u)
	}
	return urls, nil
}

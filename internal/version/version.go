// Package version names this release.
package version

// Number is the release. A test holds galaxy.yml and the changelog to it.
const Number = "0.1.0"

package textfile_test

import (
	"testing"

	"github.com/sanmint/sanmint/internal/textfile"
)

func TestNormalize(t *testing.T) {
	for saved, want := range map[string]string{
		"a\nb\n":                    "a\nb\n",
		"\ufeffa\r\nb\r\n":          "a\nb\n",
		"\xff\xfea\x00\r\x00\n\x00": "a\n",
		"a\rb\r":                    "a\nb\n",
		"a\rb\r\n":                  "a\nb\n",
		"a\r":                       "a\n",
		"a\rb\nc\n":                 "a\rb\nc\n",
		"caf\xe9\n":                 "caf\xe9\n",
	} {
		if got, err := textfile.Normalize([]byte(saved)); err != nil || string(got) != want {
			t.Errorf("%q: got %q and %v, want %q", saved, got, err, want)
		}
	}
}

func TestDecodeKeepsCR(t *testing.T) {
	if got, err := textfile.Decode([]byte("a\rb\r")); err != nil || string(got) != "a\rb\r" {
		t.Errorf("got %q and %v", got, err)
	}
}

package opensslconf_test

import (
	"bytes"
	"encoding/asn1"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sanmint/sanmint/internal/testkit"
	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

func fuzzFiles(f *testing.F, property func(t *testing.T, conf string)) {
	f.Helper()
	f.Add(testkit.ReadFile(f, "testdata/broken.conf"))
	f.Add("v = a\n" + inline + "critical, IP:$v,\\\r\n DNS:'::1', ip:False, otherName:1.2;UTF8:x, dirName:directory\n" + sharedSections)
	f.Add(".pragma dollarid:on\nprompt=no\ndistinguished_name=d\nd::0.+O=\"a#\\\"\"\n" + listed + "IP.1=${d::x}\nIP.1=[::1]:1")
	f.Add("[e]\nkeyUsage=cRLSign\nnameConstraints=excluded;IP:::/::\ncertificatePolicies=@policy\n1.2=DER:00\n" + sharedSections)
	f.Fuzz(func(t *testing.T, conf string) {
		if strings.Contains(strings.NewReplacer("\\", "", "\r", "", "\n", "", "\x00", "").Replace(conf), ".include") {
			t.Skip("would read this machine's files")
		}
		property(t, conf)
	})
}

func FuzzParse(f *testing.F) {
	options := opensslconf.Options{Extensions: "e", Subject: "/CN=x"}
	fuzzFiles(f, func(t *testing.T, conf string) {
		t.Helper()
		_, _ = request(conf, opensslconf.Options{Batch: true})
		clean, err := request(conf, options)
		if err != nil {
			return
		}
		if rest, err := asn1.Unmarshal(clean.Subject, new(asn1.RawValue)); err != nil || len(rest) > 0 {
			t.Fatalf("the subject %x is not DER", clean.Subject)
		}
		if !utf8.ValidString(conf) || strings.HasPrefix(conf, "\ufeff") || strings.Contains(conf, "\r") {
			return
		}
		saved, err := request("\ufeff"+strings.ReplaceAll(conf, "\n", "\r\n"), options)
		if err != nil || describe(saved) != describe(clean) {
			t.Fatalf("a BOM and CRLF change the result: %v", err)
		}
	})
}

func FuzzRepair(f *testing.F) {
	options := opensslconf.Options{Extensions: "e", Subject: "/CN=x"}
	fuzzFiles(f, func(t *testing.T, conf string) {
		t.Helper()
		mended, changes, err := opensslconf.Repair("f", []byte(conf))
		if err != nil {
			return
		}
		if (len(changes) == 0) != (string(mended) == conf) {
			t.Fatalf("%v do not account for %q", changes, mended)
		}
		if again, _, err := opensslconf.Repair("f", mended); err != nil || !bytes.Equal(again, mended) {
			t.Fatalf("a second repair of %q gave %q, %v", mended, again, err)
		}
		lenient := options
		lenient.KeepRepeated = true
		if before, err := request(conf, lenient); err == nil {
			after, err := request(string(mended), options)
			if err != nil || sans.Join(sans.Sorted(after.Names)) != sans.Join(sans.Sorted(before.Names)) {
				t.Fatalf("%q has other names: %v", mended, err)
			}
		}
	})
}

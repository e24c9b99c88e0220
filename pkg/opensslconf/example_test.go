package opensslconf_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/sanmint/sanmint/pkg/opensslconf"
	"github.com/sanmint/sanmint/pkg/sans"
)

func ExampleRender() {
	var names []sans.Name
	for _, value := range []string{"10.0.0.1", "ec2-203-0-113-7.compute-1.amazonaws.com"} {
		name, err := sans.Parse(value)
		if err != nil {
			log.Fatal(err)
		}
		name.Origin = sans.Origin{Host: "etcd1", Variable: "access_ip", Source: "hosts.ini:2"}
		names = append(names, name)
	}
	conf, err := opensslconf.Render(opensslconf.Config{CommonName: "etcd1", Names: names})
	if err != nil {
		log.Fatal(err)
	}
	_, list, _ := strings.Cut(string(conf), "[alt_names]\n")
	fmt.Print(list)
	// Output:
	// DNS.1 = ec2-203-0-113-7.compute-1.amazonaws.com  # etcd1: access_ip, hosts.ini:2
	// IP.1 = 10.0.0.1  # etcd1: access_ip, hosts.ini:2
}

func ExampleParse() {
	file, err := opensslconf.Parse("openssl.conf", []byte(`domain = example.com
[alt_names]
DNS.1 = etcd1.$domain # the first member
`))
	if err != nil {
		log.Fatal(err)
	}
	entries, _ := file.Section("alt_names")
	fmt.Println(entries[0].Place, entries[0].Key, entries[0].Value)
	fmt.Println(file.Comments[0].Place, file.Comments[0].Text)
	// Output:
	// openssl.conf:3 DNS.1 etcd1.example.com
	// openssl.conf:3 the first member
}

func ExampleFile_Request() {
	file, err := opensslconf.Parse("openssl.conf", []byte(`[v3_req]
subjectAltName = IP:etcd1, IP:10.0.0.1
`))
	if err != nil {
		log.Fatal(err)
	}
	request, err := file.Request(opensslconf.Options{Subject: "/CN=etcd1", Extensions: "v3_req"})
	if err != nil {
		log.Fatal(err)
	}
	// request.Subject and request.Extensions are the RawSubject and ExtraExtensions of crypto/x509.
	fmt.Println(sans.Join(request.Names))
	fmt.Println(request.Warnings[0])
	// Output:
	// DNS:etcd1, IP:10.0.0.1
	// openssl.conf:2: IP "etcd1" is a host name; using DNS:etcd1
}

func ExampleRepair() {
	mended, changes, err := opensslconf.Repair("openssl.conf", []byte(`[alt_names]
DNS.1 = localhost
IP.1 = etcd1.example.com
IP.2 = False
`))
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range changes {
		fmt.Println(change)
	}
	fmt.Print(string(mended))
	// Output:
	// openssl.conf:3: IP.1 "etcd1.example.com" is a host name; now DNS.2
	// openssl.conf:4: IP.2 "False" is a boolean; removed
	// [alt_names]
	// DNS.1 = localhost
	// DNS.2 = etcd1.example.com
}

package sans_test

import (
	"fmt"

	"github.com/sanmint/sanmint/pkg/sans"
)

func ExampleParse() {
	for _, input := range []string{"10.0.0.1:2379", "https://Etcd1.example.com/", "10.0.0.256"} {
		if name, err := sans.Parse(input); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println(name)
		}
	}
	// Output:
	// IP:10.0.0.1
	// DNS:etcd1.example.com
	// "10.0.0.256" is neither an IP address nor a host name
	//   hint: each part of an IPv4 address is at most 255
}

func ExampleSorted() {
	var names []sans.Name
	for _, input := range []string{"10.0.0.10", "etcd1.", "::ffff:10.0.0.10", "10.0.0.9", "ETCD1"} {
		name, _ := sans.Parse(input)
		names = append(names, name)
	}
	fmt.Println(sans.Join(sans.Sorted(names)))
	// Output: DNS:etcd1, IP:10.0.0.9, IP:10.0.0.10
}

func ExampleID_EC2() {
	name, _ := sans.Parse("ec2-203-0-113-7.eu-west-1.compute.amazonaws.com")
	ec2, _ := name.EC2()
	fmt.Println(name.Kind, ec2.Public, ec2.Region, ec2.Addr)
	// Output: dns true eu-west-1 203.0.113.7
}

func ExampleID_Covers() {
	wildcard, _ := sans.Parse("*.example.com")
	for _, input := range []string{"etcd1.example.com", "example.com", "a.b.example.com"} {
		name, _ := sans.Parse(input)
		fmt.Println(input, wildcard.Covers(name.ID))
	}
	// Output:
	// etcd1.example.com true
	// example.com false
	// a.b.example.com false
}

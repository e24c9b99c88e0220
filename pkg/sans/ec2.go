package sans

import (
	"net/netip"
	"strings"
)

// EC2 is what an Amazon EC2 host name tells about its instance.
type EC2 struct {
	// Public names resolve to Addr outside the instance's VPC, and to its private address inside.
	Public bool
	Region string
	Addr   netip.Addr // the embedded address; invalid for a resource name (i-…)
}

// EC2 decodes an EC2 public, private or resource name. Such a name is a DNS SAN like any other.
func (id ID) EC2() (EC2, bool) {
	first, domain, _ := strings.Cut(id.Value, ".")
	region, public, known := ec2Domain(domain)
	if id.Kind != DNS || !known {
		return EC2{}, false
	}
	form, digits, _ := strings.Cut(first, "-")
	if form == "i" && !public {
		return EC2{Region: region}, true
	}
	addr, err := netip.ParseAddr(strings.ReplaceAll(digits, "-", "."))
	if err != nil || (public && form != "ec2") || (!public && form != "ip") {
		return EC2{}, false
	}
	return EC2{Public: public, Region: region, Addr: addr}, true
}

func ec2Domain(domain string) (region string, public, known bool) {
	switch domain {
	case "compute-1.amazonaws.com":
		return "us-east-1", true, true
	case "ec2.internal":
		return "us-east-1", false, true
	}
	region, rest, _ := strings.Cut(domain, ".")
	public = rest == "compute.amazonaws.com" || rest == "compute.amazonaws.com.cn"
	return region, public, public || rest == "compute.internal"
}

// Command etcd is etcd 3.6, which neither Debian 12 nor conda-forge packages.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() {
	etcdmain.Main(os.Args)
}

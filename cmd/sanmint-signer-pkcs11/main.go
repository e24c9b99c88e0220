// Command sanmint-signer-pkcs11 signs sanmint's certificates with a CA key in an HSM.
package main

import "github.com/sanmint/sanmint/pkg/signer"

func main() { signer.Serve(open) }

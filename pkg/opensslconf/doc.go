// Package opensslconf writes OpenSSL configuration files, without OpenSSL.
//
// [Render] writes a file for a set of typed names.
package opensslconf

// Package opensslconf writes, reads and repairs OpenSSL configuration files, without OpenSSL.
//
// [Render] writes a file for a set of typed names. [Parse] and [Load] read one as config(5) describes
// it, and [File.Request] encodes the subject and extensions that openssl req would take from it.
// [Repair] mends the lists of names in a file and leaves every other byte alone.
//
// Every error starts with the file and line that it is about.
package opensslconf

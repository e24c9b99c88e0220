// Package textfile reads the files that users write, however their editor saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sanmint/sanmint/internal/fault"
)

var cr, lf, crlf = []byte("\r"), []byte("\n"), []byte("\r\n")

// Decode returns data as UTF-8, with LF for CRLF and no byte-order mark.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("cannot decode text: %w", err)
	}
	return bytes.ReplaceAll(text, crlf, lf), nil
}

// Normalize is Decode that also takes lines that end in CR alone. It is not for PEM, which etcd cannot
// read in that form.
func Normalize(data []byte) ([]byte, error) {
	text, err := Decode(data)
	if HasCRLineEnds(text) {
		text = bytes.ReplaceAll(text, cr, lf)
	}
	return text, err
}

// HasCRLineEnds reports whether carriage returns alone separate the lines. Among lines that end in LF,
// one is a character like any other.
func HasCRLineEnds(text []byte) bool {
	// An editor ends what it takes for one line with an LF or a CRLF of its own.
	text = bytes.TrimSuffix(bytes.TrimSuffix(text, crlf), lf)
	return !bytes.Contains(text, lf) && bytes.Contains(text, cr)
}

// NewReader is Decode for a stream, whose line ends it leaves as they are.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadBytes reads all of r, undecoded, and refuses more than limit bytes. The name is for messages.
func ReadBytes(r io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if _, named := errors.AsType[*fs.PathError](err); named {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if int64(len(data)) > limit {
		return nil, fault.Errorf("%s is larger than the limit of %d bytes", name, limit).
			Hint("check that this is the file you meant")
	}
	return data, nil
}

// ReadFileBytes is ReadBytes for a path.
func ReadFileBytes(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadBytes(file, path, limit)
}

// ReadFile reads and normalizes a text file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	data, err := ReadFileBytes(path, limit)
	if err != nil {
		return nil, err
	}
	return Normalize(data)
}

// FirstLine returns the first line of a small text file, such as one that holds a password.
func FirstLine(path string) ([]byte, error) {
	const limit = 1 << 20
	text, err := ReadFile(path, limit)
	line, _, _ := bytes.Cut(text, lf)
	return line, err
}

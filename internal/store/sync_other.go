//go:build !linux

package store

import (
	"errors"
	"os"
)

const canSyncFileSystem = false

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }

package store

import (
	"os"

	"golang.org/x/sys/unix"
)

const canSyncFileSystem = true

func syncFileSystem(file *os.File) error { return unix.Syncfs(int(file.Fd())) }

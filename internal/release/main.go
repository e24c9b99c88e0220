// Command release sorts the file list of an unpacked collection, so that its tarball is reproducible.
package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	if err := sortFileList(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func sortFileList(dir string) error {
	var list struct {
		Files  []map[string]any `json:"files"`
		Format int              `json:"format"`
	}
	var manifest struct {
		Collection map[string]any `json:"collection_info"`
		List       map[string]any `json:"file_manifest_file"`
		Format     int            `json:"format"`
	}
	listFile, manifestFile := filepath.Join(dir, "FILES.json"), filepath.Join(dir, "MANIFEST.json")
	if err := errors.Join(read(listFile, &list), read(manifestFile, &manifest)); err != nil {
		return err
	}
	slices.SortFunc(list.Files, func(a, b map[string]any) int { return cmp.Compare(fmt.Sprint(a["name"]), fmt.Sprint(b["name"])) })
	sorted, err := write(listFile, list)
	if err != nil {
		return err
	}
	manifest.List["chksum_sha256"] = fmt.Sprintf("%x", sha256.Sum256(sorted))
	_, err = write(manifestFile, manifest)
	return err
}

func read(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func write(file string, value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return nil, err
	}
	return data, os.WriteFile(file, data, 0o600) // the file exists, and keeps its mode
}

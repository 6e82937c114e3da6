package fork

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const archiveSuffix = ".tar.gz"

// member is a regular file of an archive, read from path. Archives have no links, which krew refuses.
type member struct {
	name, path string
	mode       int64
}

// writeArchive omits times and owners, so that the bytes depend on the contents alone.
func writeArchive(path string, members []member) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	archive := tar.NewWriter(zipped)
	defer func() { err = errors.Join(err, archive.Close(), zipped.Close(), file.Close()) }()
	for _, m := range members {
		contents, err := os.ReadFile(m.path)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: m.name, Mode: m.mode, Size: int64(len(contents)), ModTime: time.Unix(0, 0)}); err != nil {
			return err
		}
		if _, err := archive.Write(contents); err != nil {
			return err
		}
	}
	return nil
}

// writeChecksums writes SHA256SUMS for every archive in dir, and returns the checksums by file name.
func writeChecksums(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	checksums := map[string]string{}
	var text []byte
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, archiveSuffix) {
			continue
		}
		contents, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		checksums[name] = fmt.Sprintf("%x", sha256.Sum256(contents))
		text = fmt.Appendf(text, "%s  %s\n", checksums[name], name)
	}
	return checksums, os.WriteFile(filepath.Join(dir, "SHA256SUMS"), text, 0o644)
}

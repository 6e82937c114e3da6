package tracestore

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const readSize = 256 << 10

// CompressedError is the error for a file that has to be decompressed first.
type CompressedError struct {
	Format string
	// Command writes the unpacked file to standard output.
	Command string
}

func (e *CompressedError) Error() string { return "it is compressed with " + e.Format }

var compressionByMagic = map[string]*CompressedError{
	"\x1f\x8b":         {"gzip", "gzip -dc"},
	"\x28\xb5\x2f\xfd": {"zstd", "zstd -dc"},
	"\xfd7zXZ\x00":     {"xz", "xz -dc"},
	"BZh":              {"bzip2", "bzip2 -dc"},
	"PK\x03\x04":       {"zip", "unzip -p"},
}

// limitedBuffer collects up to MaxBytes. Beyond that it drops its contents and sets tooLarge.
type limitedBuffer struct {
	text     []byte
	tooLarge bool
}

func (b *limitedBuffer) add(text []byte) {
	if b.tooLarge || len(b.text)+len(text) > MaxBytes {
		*b = limitedBuffer{tooLarge: true}
		return
	}
	b.text = append(b.text, text...)
}

func (b *limitedBuffer) isEmpty() bool { return len(b.text) == 0 && !b.tooLarge }
func (b *limitedBuffer) reset()        { *b = limitedBuffer{text: b.text[:0]} }

// forEachLine calls visit for each line of input until it returns false. visit must not retain the line.
func forEachLine(input io.Reader, visit func(*limitedBuffer) bool) error {
	raw := bufio.NewReaderSize(input, readSize)
	start, err := raw.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	for magic, compressed := range compressionByMagic {
		if bytes.HasPrefix(start, []byte(magic)) {
			return fmt.Errorf("%w: %w", ErrUnreadable, compressed)
		}
	}
	reader := bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), readSize)
	var line limitedBuffer
	for {
		chunk, err := reader.ReadSlice('\n')
		line.add(chunk)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
		if !visit(&line) || atEnd {
			return nil
		}
		line.reset()
	}
}

// logRecord is a line of a file, without what kubectl or a container runtime put around it.
type logRecord struct {
	logStream logStream
	text      []byte
	// partial is true if the next record of this stream continues the line.
	partial bool
}

// logStream identifies one of the streams that a file can interleave.
type logStream struct{ container, stream string }

func parseLogRecord(line []byte) (record logRecord, err error) {
	line = bytes.TrimPrefix(line, []byte("\ufeff")) // Concatenated files have one each.
	line = bytes.TrimRight(line, "\r\n")
	if bytes.HasPrefix(line, []byte(`{"log":"`)) {
		return parseDockerRecord(line)
	}
	// kubectl logs --prefix: [pod/NAME/CONTAINER] TEXT
	if bytes.HasPrefix(line, []byte("[pod/")) {
		var prefix []byte
		prefix, line = cutWord(line)
		record.logStream.container = string(prefix)
	}
	// kubectl logs --timestamps: TIME TEXT
	timestamp, afterTimestamp := cutWord(line)
	if !isTime(timestamp) {
		record.text = line
		return record, nil
	}
	// A CRI log: TIME STREAM TAGS TEXT
	stream, afterStream := cutWord(afterTimestamp)
	if string(stream) != "stdout" && string(stream) != "stderr" {
		record.text = afterTimestamp
		return record, nil
	}
	tags, text := cutWord(afterStream)
	record.logStream.stream = string(stream)
	record.partial = bytes.HasPrefix(tags, []byte("P"))
	record.text = text
	return record, nil
}

// parseDockerRecord reads a line of the json-file logging driver.
func parseDockerRecord(line []byte) (logRecord, error) {
	var entry struct{ Log, Stream string }
	if err := json.Unmarshal(line, &entry); err != nil {
		return logRecord{}, err
	}
	text, ended := bytes.CutSuffix([]byte(entry.Log), []byte("\n"))
	return logRecord{logStream: logStream{stream: entry.Stream}, text: text, partial: !ended}, nil
}

func cutWord(text []byte) (word, rest []byte) {
	word, rest, _ = bytes.Cut(text, []byte(" "))
	return word, rest
}

func isTime(word []byte) bool {
	if len(word) < len("2006-01-02T15:04:05Z") || len(word) > len(time.RFC3339Nano) {
		return false
	}
	_, err := time.Parse(time.RFC3339Nano, string(word))
	return err == nil
}

package cluster

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A list comes as protobufPrefix and a runtime.Unknown, whose raw field holds the list.
const (
	protobufPrefix = "k8s\x00"
	rawField       = 2
	itemsField     = 2
	// maxItemSize is far above what etcd stores.
	maxItemSize = 64 << 20
)

var errMalformed = errors.New("the reply is damaged")

// itemReader decodes the items of a list from a stream, one at a time. client-go would buffer all of them, twice.
type itemReader struct {
	io.Closer
	reader *bufio.Reader
	// remainingBytes is the unread length of the list.
	remainingBytes int64
	item           []byte
}

func newItemReader(body io.ReadCloser) (*itemReader, error) {
	r := &itemReader{Closer: body, reader: bufio.NewReaderSize(body, 64<<10)}
	prefix, err := r.read(int64(len(protobufPrefix)))
	if err != nil {
		return nil, err
	}
	if string(prefix) != protobufPrefix {
		return nil, errors.New("the reply is not protobuf; is there a proxy that changes it?")
	}
	for {
		number, size, err := r.readHeader()
		if err != nil {
			return nil, err
		}
		if number == rawField {
			r.remainingBytes = size
			return r, nil
		}
		if _, err := r.read(size); err != nil {
			return nil, err
		}
	}
}

// readItem returns bytes that are valid until the next call, or io.EOF after the last item.
func (r *itemReader) readItem() ([]byte, error) {
	for r.remainingBytes > 0 {
		number, size, err := r.readHeader()
		if err != nil {
			return nil, err
		}
		field, err := r.read(size)
		if err != nil {
			return nil, err
		}
		r.remainingBytes -= int64(protowire.SizeTag(number) + protowire.SizeBytes(len(field)))
		if r.remainingBytes < 0 {
			return nil, errMalformed
		}
		if number == itemsField {
			return field, nil
		}
	}
	return nil, io.EOF
}

// readHeader reads the tag and the length of a field. All fields of the envelope and of a list are length-delimited.
func (r *itemReader) readHeader() (number protowire.Number, size int64, err error) {
	tag, err := binary.ReadUvarint(r.reader)
	if err != nil {
		return 0, 0, toUnexpectedEOF(err)
	}
	length, err := binary.ReadUvarint(r.reader)
	if err != nil {
		return 0, 0, toUnexpectedEOF(err)
	}
	number, kind := protowire.DecodeTag(tag)
	if kind != protowire.BytesType || length > math.MaxInt64 {
		return 0, 0, errMalformed
	}
	return number, int64(length), nil
}

func (r *itemReader) read(size int64) ([]byte, error) {
	if size > maxItemSize {
		return nil, fmt.Errorf("an object has %d bytes: %w", size, errMalformed)
	}
	r.item = slices.Grow(r.item[:0], int(size))[:size]
	_, err := io.ReadFull(r.reader, r.item)
	return r.item, toUnexpectedEOF(err)
}

// toUnexpectedEOF converts io.EOF, so that a truncated response is not mistaken for a shorter list.
func toUnexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

package tracestore

import (
	"fmt"
	"io"

	"github.com/schedtrace/schedtrace/otel/schema"
)

// maxLogStreams bounds the streams whose incomplete lines and documents are buffered at once.
const maxLogStreams = 16

// parseErrors counts the lines of a file that could not be parsed.
type parseErrors struct {
	count               int
	firstLine, lastLine int
	firstCause          error
}

func (d *parseErrors) add(line int, cause error) {
	if line == d.lastLine {
		return
	}
	if d.count == 0 || line < d.firstLine {
		d.firstLine = line
		d.firstCause = cause
	}
	d.lastLine = line
	d.count++
}

func (d *parseErrors) String() string {
	cause := schema.Clip(d.firstCause.Error(), 200)
	if d.count == 1 {
		return fmt.Sprintf("the file has damaged JSON at line %d: %s", d.firstLine, cause)
	}
	return fmt.Sprintf("the file has damaged JSON at %d lines, first at line %d: %s", d.count, d.firstLine, cause)
}

// documentSink takes the documents of a file.
type documentSink interface {
	// add gets valid JSON, which it must not retain. Its error is counted in parseErrors.
	add(document []byte) error
	// isDone reports whether to stop reading.
	isDone() bool
}

// readDocuments passes the JSON documents in input, a file or a log, to sink. It buffers only incomplete documents.
func readDocuments(input io.Reader, sink documentSink) (parseErrors, error) {
	var (
		errs       parseErrors
		number     int
		assemblers = map[logStream]*assembler{}
	)
	closeAll := func() {
		for _, a := range assemblers {
			a.close()
		}
		clear(assemblers)
	}
	err := forEachLine(input, func(line *limitedBuffer) bool {
		number++
		if line.tooLarge {
			errs.add(number, errTooLarge)
			return true
		}
		record, err := parseLogRecord(line.text)
		if err != nil {
			errs.add(number, errTruncated)
			return true
		}
		if assemblers[record.logStream] == nil {
			if len(assemblers) == maxLogStreams {
				closeAll()
			}
			assemblers[record.logStream] = &assembler{sink: sink, parseErrors: &errs}
		}
		assemblers[record.logStream].addRecord(number, record)
		return !sink.isDone()
	})
	closeAll()
	return errs, err
}

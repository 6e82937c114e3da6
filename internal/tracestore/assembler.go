package tracestore

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
)

var (
	// batchStart is the prefix of a line of the console exporter. It cannot occur inside a JSON string.
	batchStart = []byte(`{"resourceSpans"`)

	documentStart = regexp.MustCompile(`^\{\s*"(resourceSpans|result|trace|batches|data)"`)
	// klogEntry matches the header of both of klog's formats.
	klogEntry = regexp.MustCompile(`^([IWEF]\d{4} |\{"ts":)`)
	// klogEntryInside is stricter, since it is sought anywhere in a line.
	klogEntryInside = regexp.MustCompile(`[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \S+:\d+\] |\{"ts":\d`)

	errNoStart   = errors.New("its start is missing")
	errTruncated = errors.New("it is cut short, or has other text inside")
)

// assembler joins the records of one logStream into lines, and those into documents.
type assembler struct {
	sink        documentSink
	parseErrors *parseErrors

	// line buffers partial records, of which the first was at lineNumber.
	line       limitedBuffer
	lineNumber int

	// interrupted buffers a batch, from line interruptedNumber, up to a log entry that was written inside it. kubectl logs
	// does that to a line that the runtime has split, if standard error is written to meanwhile.
	interrupted       limitedBuffer
	interruptedNumber int

	// document buffers the lines of an incomplete document, which began at line documentNumber.
	document       limitedBuffer
	documentNumber int
	objectScanner  objectScanner
	// unindented is true if a brace at the start of a line may be inside this document.
	unindented bool
}

func (a *assembler) addRecord(number int, record logRecord) {
	if a.line.isEmpty() {
		a.lineNumber = number
		if !record.partial {
			a.addLine(record.text)
			return
		}
	}
	a.line.add(record.text)
	if !record.partial {
		a.endLine()
	}
}

func (a *assembler) endLine() {
	if a.line.tooLarge {
		a.parseErrors.add(a.lineNumber, errTooLarge)
	}
	a.addLine(a.line.text)
	a.line.reset()
}

func (a *assembler) close() {
	if !a.line.isEmpty() {
		a.endLine()
	}
	a.endInterrupted()
	a.discardDocument()
}

func (a *assembler) addLine(line []byte) {
	if klogEntry.Match(getPrefix(line)) && !bytes.Contains(line, batchStart) {
		return
	}
	if documentStart.Match(getPrefix(line)) || string(line) == "{" && !a.unindented {
		a.endInterrupted()
		a.discardDocument()
	}
	switch {
	case !a.interrupted.isEmpty():
		a.addUpToLogEntry(line)
	case a.document.isEmpty() && bytes.HasPrefix(line, []byte("{")) && json.Valid(line):
		a.emitDocument(a.lineNumber, line)
	case bytes.HasPrefix(line, batchStart):
		a.interruptedNumber = a.lineNumber
		a.addUpToLogEntry(line)
	default:
		a.addText(a.lineNumber, line)
	}
}

func (a *assembler) addUpToLogEntry(line []byte) {
	entry := klogEntryInside.FindIndex(line)
	if entry != nil && !bytes.Contains(line[entry[0]:], batchStart) {
		a.interrupted.add(line[:entry[0]])
		return
	}
	a.interrupted.add(line)
	a.endInterrupted()
}

func (a *assembler) endInterrupted() {
	if a.interrupted.tooLarge {
		a.parseErrors.add(a.interruptedNumber, errTooLarge)
	}
	a.addText(a.interruptedNumber, a.interrupted.text)
	a.interrupted.reset()
}

// addText takes a line with any number of documents, or parts of them.
func (a *assembler) addText(number int, text []byte) {
	if !a.document.isEmpty() && bytes.HasPrefix(text, []byte(`"`)) {
		a.unindented = true
	}
	for len(text) > 0 {
		if a.document.isEmpty() {
			text = a.skipToDocument(number, text)
			a.documentNumber = number
		}
		if len(text) > 0 {
			text = a.continueDocument(text)
		}
	}
}

// getPrefix bounds the input of a regular expression, since line may be megabytes long.
func getPrefix(line []byte) []byte { return line[:min(len(line), 32)] }

// skipToDocument returns text from the start of the next document, without a prefix such as that of a log viewer.
func (a *assembler) skipToDocument(number int, text []byte) []byte {
	text = bytes.TrimLeft(text, " \t\r,")
	if bytes.HasPrefix(text, []byte("{")) {
		return text
	}
	skipped, rest := cutBeforeBatch(text)
	if isEndOfDocument(skipped) {
		a.parseErrors.add(number, errNoStart)
	}
	return rest
}

// isEndOfDocument reports whether text is the tail of a document, after a log rotation or after other text split it.
func isEndOfDocument(text []byte) bool {
	return bytes.HasPrefix(text, []byte("}")) || bytes.HasSuffix(text, []byte("]}")) ||
		bytes.Contains(text, []byte(`"key":`)) || bytes.Contains(text, []byte(`Value":`))
}

// continueDocument returns what follows the document's end, if that is in the text.
func (a *assembler) continueDocument(text []byte) (rest []byte) {
	length, ended := a.objectScanner.scan(text)
	a.document.add(text[:length])
	switch {
	case ended && json.Valid(a.document.text):
		a.emitDocument(a.documentNumber, a.document.text)
		a.resetDocument()
		return text[length:]
	case ended || a.objectScanner.inString: // A JSON string cannot continue on the next line.
		a.document.add(text[length:])
		a.discardDocument()
	default:
		a.document.add([]byte("\n"))
	}
	return nil
}

// discardDocument counts an incomplete document as a parse error, and emits the complete batches inside it.
func (a *assembler) discardDocument() {
	if a.document.tooLarge {
		a.parseErrors.add(a.documentNumber, errTooLarge)
	} else if !a.document.isEmpty() {
		a.parseErrors.add(a.documentNumber, errTruncated)
	}
	for rest := a.document.text; len(rest) > 0; {
		var chunk []byte
		chunk, rest = cutBeforeBatch(rest)
		length, _ := new(objectScanner).scan(chunk)
		if bytes.HasPrefix(chunk, batchStart) && json.Valid(chunk[:length]) {
			a.emitDocument(a.documentNumber, chunk[:length])
		}
	}
	a.resetDocument()
}

func (a *assembler) resetDocument() {
	a.document.reset()
	a.objectScanner = objectScanner{}
	a.unindented = false
}

func (a *assembler) emitDocument(number int, document []byte) {
	if err := a.sink.add(document); err != nil {
		a.parseErrors.add(number, err)
	}
}

// cutBeforeBatch cuts where a batch starts, after the first byte.
func cutBeforeBatch(text []byte) (before, rest []byte) {
	if len(text) == 0 {
		return nil, nil
	}
	index := bytes.Index(text[1:], batchStart)
	if index < 0 {
		return text, nil
	}
	return text[:index+1], text[index+1:]
}

// objectScanner finds the end of a JSON object that may arrive in chunks. It checks no syntax.
type objectScanner struct {
	depth    int
	inString bool
}

// scan returns the length of the prefix of text that belongs to the object.
func (n *objectScanner) scan(text []byte) (length int, ended bool) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			n.inString = !n.inString
		case n.inString:
			if c == '\\' {
				i++
			}
		case c == '{':
			n.depth++
		case c == '}':
			n.depth--
			if n.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(text), false
}

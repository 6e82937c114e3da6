package export

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
)

// TLSFiles are paths of PEM files, each of which may be empty. They are read before every request,
// because a Secret is rotated in place.
type TLSFiles struct{ Authorities, Certificate, Key string }

// Check reports files that cannot be used. The error repeats no path, which may be the PEM text itself by mistake.
func (f TLSFiles) Check() error {
	_, err := f.parse(f.read())
	return err
}

// pemTexts are the contents of TLSFiles.
type pemTexts struct{ authorities, certificate, key string }

func (f TLSFiles) read() pemTexts {
	text := func(path string) string {
		if path == "" {
			return ""
		}
		content, _ := os.ReadFile(path) // What cannot be read is empty, and so does not parse.
		return string(content)
	}
	return pemTexts{authorities: text(f.Authorities), certificate: text(f.Certificate), key: text(f.Key)}
}

func (f TLSFiles) parse(texts pemTexts) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.Authorities != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(texts.authorities)) {
			return nil, errors.New("want the path of a readable file of PEM certificates")
		}
	}
	if f.Certificate != "" || f.Key != "" {
		pair, err := tls.X509KeyPair([]byte(texts.certificate), []byte(texts.key))
		if err != nil {
			return nil, errors.New("want the path of a readable PEM certificate, and that of its key")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

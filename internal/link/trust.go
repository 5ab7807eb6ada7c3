package link

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/airdress/airdress/internal/fault"
)

// Trust returns a client's settings, with the certificates of a PEM file in place of the system's if one is named.
func Trust(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	const hint = "--ca-file names a PEM file with the certificate of the operator's CA"
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot read the CA file: %v", err).WithHint(hint)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fault.New(fault.Invalid, "%s holds no PEM certificate", caFile).WithHint(hint)
	}
	return config, nil
}

package e2ee

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/internal/testneed"
)

// vectorFiles maps each file of the MLS working group's test vectors
// (mlswg/mls-implementations) to the check of its entries.
var vectorFiles = map[string]func(*testing.T, []byte){
	"crypto-basics.json":                  eachVector(checkCryptoBasics),
	"deserialization.json":                eachVector(checkDeserialization),
	"key-schedule.json":                   eachVector(checkKeySchedule),
	"message-protection.json":             eachVector(checkMessageProtection),
	"messages.json":                       eachVector(checkMessages),
	"passive-client-handling-commit.json": eachVector(checkPassiveClient),
	"passive-client-random.json":          eachVector(checkPassiveClient),
	"passive-client-welcome.json":         eachVector(checkPassiveClient),
	"psk_secret.json":                     eachVector(checkPSKSecret),
	"secret-tree.json":                    eachVector(checkSecretTree),
	"transcript-hashes.json":              eachVector(checkTranscriptHashes),
	"tree-math.json":                      eachVector(checkTreeMath),
	"tree-operations.json":                eachVector(checkTreeOperations),
	"tree-validation.json":                eachVector(checkTreeValidation),
	"treekem.json":                        eachVector(checkTreeKEM),
	"welcome.json":                        eachVector(checkWelcome),
}

func TestVectors(t *testing.T) {
	dir := cmp.Or(os.Getenv("MLS_VECTORS"), filepath.Join("..", "..", "shared", "mls-vectors"))
	files, err := os.ReadDir(dir)
	if err != nil {
		testneed.Missing(t, "set MLS_VECTORS to a folder of RFC 9420 test vectors: %v", err)
	}
	for _, file := range files {
		if vectorFiles[file.Name()] == nil {
			t.Errorf("no test covers %s", file.Name())
		}
	}
	for name, check := range vectorFiles {
		t.Run(name, func(t *testing.T) { check(t, must(os.ReadFile(filepath.Join(dir, name)))) })
	}
}

// eachVector drops underscores, which occur only in keys, so that those match Go
// field names. It refuses unknown keys, so that no part of a vector goes unnoticed.
func eachVector[V any](check func(*testing.T, V)) func(*testing.T, []byte) {
	return func(t *testing.T, file []byte) {
		var vectors []V
		decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(file, []byte("_"), nil)))
		decoder.DisallowUnknownFields()
		ok(t, decoder.Decode(&vectors))
		if len(vectors) == 0 {
			t.Fatal("the file holds no vectors")
		}
		for i, v := range vectors {
			t.Run(strconv.Itoa(i), func(t *testing.T) { check(t, v) })
		}
	}
}

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode([]byte{}, text)
	return err
}

type withSuite struct{ CipherSuite Suite }

func (v withSuite) suite() *ciphersuite.Suite { return must(v.CipherSuite.primitives()) }

func decode[T any, P codec.Pointer[T]](t tester, data []byte) P {
	t.Helper()
	v := P(new(T))
	ok(t, codec.Decode(data, v))
	return v
}

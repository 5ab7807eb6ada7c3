package codec

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// Pointer is a Value that points to a T.
type Pointer[T any] interface {
	*T
	Value
}

// Struct codes a structure. It is the item function for a Vector or Map of them.
func Struct[T any, P Pointer[T]](c *Codec, v *T) { P(v).Code(c) }

// Variant codes the chosen arm of a select, which decoding allocates.
func Variant[T any, P Pointer[T]](c *Codec, v **T) {
	if c.decoding {
		*v = new(T)
	}
	P(*v).Code(c)
}

// Present codes the presence octet of an optional value (§2.1.1), and returns
// whether the value follows.
func Present(c *Codec, present bool) bool {
	var octet uint8
	if present {
		octet = 1
	}
	Uint(c, &octet)
	c.Require(octet <= 1, "presence octet other than 0 or 1")
	return octet == 1
}

// Optional codes optional<T>, with nil for absent.
func Optional[T any, P Pointer[T]](c *Codec, v **T) {
	if Present(c, *v != nil) {
		Variant[T, P](c, v)
	}
}

// Vector codes T items<V>. Every item must take at least one byte.
func Vector[S ~[]T, T any](c *Codec, items *S, item func(*Codec, *T)) {
	if !c.decoding && len(*items) == 0 {
		Length(c, new(0))
		return
	}
	if !c.decoding {
		body := Encode(Func(func(c *Codec) {
			for i := range *items {
				item(c, &(*items)[i])
			}
		}))
		Opaque(c, &body)
		return
	}
	var size int
	Length(c, &size)
	body := Codec{decoding: true, in: c.take(size)}
	for !body.in.Empty() {
		if len(*items) == limit.VectorItems {
			body.Fail(refusal.Limit("a list of more than %d items", limit.VectorItems))
			break
		}
		*items = append(*items, *new(T))
		item(&body, &(*items)[len(*items)-1])
	}
	c.Fail(body.err)
}

// Map codes a map as a vector of keys and values, in increasing order of key.
func Map[M ~map[K]V, K Unsigned, V any](c *Codec, m *M, value func(*Codec, *V)) {
	if c.decoding {
		*m = M{}
	}
	keys := slices.Sorted(maps.Keys(*m))
	var previous K
	Vector(c, &keys, func(c *Codec, key *K) {
		Uint(c, key)
		v := (*m)[*key]
		value(c, &v)
		if c.decoding {
			c.Require(len(*m) == 0 || *key > previous, "keys out of order")
			(*m)[*key], previous = v, *key
		}
	})
}

package protocol_test

import (
	"reflect"
	"testing"

	"github.com/airdress/airdress/internal/protocol"
)

// variants returns one value for each field at any depth, in which only that field is set.
func variants(t reflect.Type) (all []reflect.Value) {
	with := func(set func(reflect.Value)) {
		v := reflect.New(t).Elem()
		set(v)
		all = append(all, v)
	}
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				for _, inner := range variants(field.Type) {
					with(func(v reflect.Value) { v.FieldByIndex(field.Index).Set(inner) })
				}
			}
		}
	case reflect.Pointer:
		for _, inner := range variants(t.Elem()) {
			with(func(v reflect.Value) { v.Set(inner.Addr()) })
		}
	case reflect.Slice:
		with(func(v reflect.Value) { v.Set(reflect.Append(v, variants(t.Elem())[0])) })
	case reflect.Array:
		with(func(v reflect.Value) { v.Index(t.Len() - 1).Set(variants(t.Elem())[0]) })
	case reflect.Bool:
		with(func(v reflect.Value) { v.SetBool(true) })
	case reflect.String:
		with(func(v reflect.Value) { v.SetString("x") })
	default:
		with(func(v reflect.Value) { v.Set(reflect.ValueOf(7).Convert(t)) })
	}
	return all
}

func checkLayout[T any](t *testing.T) {
	for _, v := range variants(reflect.TypeFor[T]()) {
		encoded := protocol.Encode(v.Interface())
		if got, err := protocol.Decode[T](encoded); err != nil || !reflect.DeepEqual(got, v.Interface()) {
			t.Errorf("%+v came back as %+v, %v", v, got, err)
		}
		if _, err := protocol.Decode[T](append(encoded, 0)); err == nil {
			t.Errorf("%+v decodes with a byte more", v)
		}
		if _, err := protocol.Decode[T](encoded[:len(encoded)-1]); err == nil {
			t.Errorf("%+v decodes with a byte less", v)
		}
	}
}

// A field that a layout left out would be neither signed nor stored.
func TestLayoutsHoldEveryField(t *testing.T) {
	checkLayout[protocol.Header](t)
	checkLayout[protocol.Item](t)
	checkLayout[protocol.Record](t)
}

func TestAnItemMustHaveSeenItsEarlierConnection(t *testing.T) {
	device := protocol.ID{1}
	chain := protocol.Chain{Writers: map[protocol.ID]protocol.Mark{device: {Counter: 10, Seq: 5}}}
	for _, c := range []struct {
		seen, firstCounter uint64
		taken              bool
	}{{seen: 4, firstCounter: 11}, {seen: 5, firstCounter: 11, taken: true}, {seen: 4, firstCounter: 10, taken: true}} {
		err := chain.CheckSuccessor(&protocol.Header{Device: device, Seen: protocol.Head{Seq: c.seen}}, c.firstCounter)
		if (err == nil) != c.taken {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

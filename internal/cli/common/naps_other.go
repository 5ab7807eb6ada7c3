//go:build !linux

package common

func lengthenNaps() {}

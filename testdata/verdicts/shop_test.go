package shop

import "testing"

func TestPasses(t *testing.T) {}
func TestFails(t *testing.T)  { t.Fail() }
func TestPanics(t *testing.T) { panic("no price") }

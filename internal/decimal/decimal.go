// Package decimal is exact arithmetic on numbers of up to 38 digits.
package decimal

// A Dec is a 128-bit two's complement integer times 10^-Scale. The integer has
// at most 38 digits. A Dec holds no pointer, and its zero value is 0.
type Dec struct {
	Hi    int64
	Lo    uint64
	Scale int32 // may be negative
}

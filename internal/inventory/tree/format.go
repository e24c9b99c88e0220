package tree

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Format prints a scalar as Python does, and nil as nothing.
func Format(scalar any) string {
	switch value := scalar.(type) {
	case nil:
		return ""
	case string:
		return value
	case bool:
		if value {
			return "True"
		}
		return "False"
	case float64:
		return formatFloat(value)
	default:
		return fmt.Sprint(value)
	}
}

func formatFloat(value float64) string {
	switch size := math.Abs(value); {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(value), "+"))
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(value, 'e', -1, 64)
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 1, 64)
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}

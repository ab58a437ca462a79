package strict

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/money"
)

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// setScalar goes by the text that was written, whatever YAML makes of it: the name
// 007 keeps its zeros. If that does not fit, it returns what is wanted.
func setScalar(to target, n *Node) (want string) {
	fits, text := n.scalar(), n.text
	switch {
	case to.Type() == durationType:
		d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		to.SetInt(int64(d))
		fits, want = err == nil && d > 0, "a length of time such as 30s, 5m or 2h"
	case to.Type() == usdType:
		amount, err := money.Parse(strings.TrimPrefix(text, "$"))
		to.Set(reflect.ValueOf(amount))
		fits, want = err == nil && amount.Sign() >= 0, "an amount of dollars such as 0.50"
	case to.CanInt():
		number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 0)
		to.SetInt(number)
		fits, want = err == nil && to.admits(float64(number)), "a whole number"+to.bound()
	case to.CanFloat():
		number, err := strconv.ParseFloat(text, 64)
		to.SetFloat(number)
		fits, want = err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) && to.admits(number), "a number"+to.bound()
	case to.Kind() == reflect.Bool:
		truth, known := truths[strings.ToLower(text)]
		to.SetBool(truth)
		fits, want = known, "true or false"
	case len(to.enum) > 0:
		at := slices.IndexFunc(to.enum, func(word string) bool { return strings.EqualFold(word, text) })
		if fits, want = at >= 0, fmt.Sprintf("one of %q", to.enum); fits {
			to.SetString(to.enum[at])
		}
	default:
		to.SetString(text)
		if want = "text"; fits && text == "" && !to.zero {
			fits, want = false, "text that is not empty"
		}
	}
	if fits {
		return ""
	}
	to.SetZero()
	return want
}

func (r rules) admits(number float64) bool { return number > 0 || number == 0 && r.zero || r.signed }

func (r rules) bound() string {
	switch {
	case r.signed:
		return ""
	case r.zero:
		return " that is not negative"
	}
	return " above zero"
}

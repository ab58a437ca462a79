//go:build !linux

package durabletest_test

import (
	"errors"
)

func freeze() error { return errors.ErrUnsupported }

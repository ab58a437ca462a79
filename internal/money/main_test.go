package money

import (
	"testing"

	"github.com/agentmesh/agentmesh/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed()
	m.Run()
}

package harness_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool"
)

type Payment struct {
	Invoice string `json:"invoice"`
	Cents   int    `json:"cents"`
}

type Receipt struct{ Invoice string }

func ExampleCallToolAs() {
	pay := tool.New("pay", "Pays an invoice.", func(_ context.Context, p Payment) (Receipt, error) { return Receipt{p.Invoice}, nil })
	ctx := context.Background()

	ctx = harness.WithPolicy(ctx, harness.Policy{Tools: []string{"pay"}, Approve: tool.Write})
	ctx = harness.WithApprover(ctx, func(_ context.Context, call harness.Approval) (harness.Decision, error) {
		var p Payment
		err := json.Unmarshal([]byte(call.Arguments), &p)
		small := call.Tool == "pay" && p.Cents <= 100_000
		return harness.Decision{Approved: small, Later: !small}, err
	})

	for _, payment := range []Payment{{"A-1", 5_000}, {"A-2", 500_000}} {
		receipt, err := harness.CallToolAs[Receipt](ctx, pay, payment)
		if err != nil {
			fmt.Println(err) // a durable run would pause
			continue
		}
		fmt.Println("paid", receipt.Invoice)
	}
	// Output:
	// paid A-1
	// tool "pay" is denied: the call needs approval, and there is nobody to give it
}

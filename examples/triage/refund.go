package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

type order struct {
	tenant string
	total  model.USD
}

// orders is sample data. The amount comes from here, and never from a model.
var orders = map[string]order{
	"1042": {"shop", model.MustUSD("49.95")},
	"1043": {"shop", model.MustUSD("12.25")},
	"2001": {"trial", model.MustUSD("8.75")},
}

type refundRequest struct {
	Order string `json:"order" jsonschema:"description=The number of the order"`
}

// Refund pays an order back.
type Refund struct{ tool.Tool }

// NewRefund returns the tool. The order is its business key, so that of all the
// tickets about one order only the first pays.
func NewRefund(ledger Ledger) Refund {
	pay := func(ctx context.Context, r refundRequest) (string, error) {
		total := orders[r.Order].total
		if err := ledger.add(r.Order, total, tool.IdempotencyKey(ctx)); err != nil {
			return "", err
		}
		return fmt.Sprintf("Order %s has been refunded with $%s.", r.Order, total), nil
	}
	return Refund{tool.New("refund", "Refunds an order in full.", pay,
		tool.Keyed(func(r refundRequest) string { return r.Order }),
		// Cut off by a crash, it may just run again: the ledger takes a key only once.
		tool.Idempotent(),
		// The policy keeps each tenant to its own orders.
		tool.Touches(func(_ context.Context, r refundRequest) ([]string, error) {
			o, known := orders[r.Order]
			if !known {
				return nil, fmt.Errorf("there is no order %q", r.Order)
			}
			return []string{"orders/" + o.tenant + "/" + r.Order}, nil
		}),
	)}
}

// Ledger is the path of a file with a line for each refund.
type Ledger string

func (l Ledger) add(order string, amount model.USD, key string) (err error) {
	file, err := os.OpenFile(string(l), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	line := fmt.Sprintf("%s,%s,%s\n", order, amount, key)
	if lines, err := io.ReadAll(file); err != nil || strings.Contains(string(lines), line) {
		return err
	}
	if _, err := file.WriteString(line); err != nil {
		return err
	}
	return file.Sync()
}

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

type order struct {
	Item   string    `json:"item"`
	Paid   model.USD `json:"paid"`
	parcel string
}

// orders and rules are sample data. The carrier has lost track of 1044.
var (
	orders = map[string]order{
		"1042": {"Gooseneck kettle", model.MustUSD("49.95"), "Delivered 3 days ago. The box was dented."},
		"1043": {"Oolong, 250 g", model.MustUSD("12.25"), "At the depot, and due tomorrow."},
		"1044": {"Two cups", model.MustUSD("18.50"), ""},
	}
	rules = map[string]string{
		"damaged": "Goods that arrive damaged are refunded in full within 30 days.",
		"late":    "A parcel is refunded once it is 14 days late.",
		"other":   "Unused goods can be sent back within 30 days.",
	}
)

// shop stands for the systems behind the tools.
type shop struct{ latency time.Duration }

type orderRef struct {
	Order string `json:"order" jsonschema:"description=The number of the order"`
}

func (s shop) find(number string) (order, error) {
	time.Sleep(s.latency)
	o, known := orders[number]
	if !known {
		return o, fmt.Errorf("there is no order %q", number)
	}
	return o, nil
}

func (s shop) orderTool() tool.Tool {
	return tool.New("get_order", "Tells what was ordered and paid.",
		func(_ context.Context, r orderRef) (order, error) { return s.find(r.Order) }, tool.WithEffects(tool.Read))
}

func (s shop) parcelTool() tool.Tool {
	return tool.New("track_parcel", "Asks the carrier about an order's parcel.", func(_ context.Context, r orderRef) (string, error) {
		o, err := s.find(r.Order)
		if err == nil && o.parcel == "" {
			err = fmt.Errorf("the carrier has no record of order %s", r.Order)
		}
		return o.parcel, err
	}, tool.WithEffects(tool.Read))
}

func (s shop) policyTool() tool.Tool {
	return tool.New("search_policy", "Gives the shop's rule on a topic.", func(_ context.Context, t triage) (string, error) {
		time.Sleep(s.latency)
		return rules[t.Topic], nil
	}, tool.WithEffects(tool.Read))
}

type refundRequest struct {
	Order  string `json:"order"`
	Reason string `json:"reason"`
}

// refundTool takes the amount from the order, and never from a model.
func (s shop) refundTool() tool.Tool {
	return tool.New("refund_order", "Refunds an order in full.", func(_ context.Context, r refundRequest) (string, error) {
		o, err := s.find(r.Order)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Order %s has been refunded with $%s.", r.Order, o.Paid), nil
	}, tool.Touches(func(_ context.Context, r refundRequest) ([]string, error) { return []string{"orders/" + r.Order}, nil }))
}

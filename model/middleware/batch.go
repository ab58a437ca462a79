package middleware

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

// OneOutcomeEach rejects a [model.Batch] unless it has an item for each request, with a
// result or an error. It fits an operation that returns one, such as [model.Await] of a
// [model.Batcher], and the Start of such a batcher. The error is a [model.ErrBadResponse].
func OneOutcomeEach() Layer { return outcomesLayer{} }

// OutcomeCount is [OneOutcomeEach] for Poll, which does not see the requests. Submitted
// returns how many they were, as you stored it with the ticket. A job that has not
// completed passes unchanged.
func OutcomeCount(submitted func(model.Ticket) int) Layer {
	if submitted == nil {
		return misfit{"OutcomeCount", errNilFunction}
	}
	return outcomesLayer{submitted}
}

type outcomesLayer struct{ submitted func(model.Ticket) int }

func (l outcomesLayer) name() string {
	if l.submitted != nil {
		return "OutcomeCount"
	}
	return "OneOutcomeEach"
}

// outcomes reflects, which spares the user from naming the types of a batch.
func outcomes[Req, Res any](l outcomesLayer) (layer checkLayer[Req, Res], _ error) {
	request, batch := reflect.TypeFor[Req](), reflect.TypeFor[Res]()
	inJob := instanceOf(batch, "Job")
	if inJob {
		result, _ := batch.FieldByName("Result")
		batch = result.Type.Elem()
	}
	polls := request == reflect.TypeFor[model.Ticket]()
	if !instanceOf(batch, "Batch") || polls != (l.submitted != nil) || !polls && request.Kind() != reflect.Slice {
		return layer, fmt.Errorf("it does not fit a call of %s; OneOutcomeEach is for the requests of a batch, and OutcomeCount for its polls", signature[Req, Res]())
	}
	layer.judge = func(req Req, res Res) error {
		batch := reflect.ValueOf(res)
		if inJob {
			if model.JobStatus(batch.FieldByName("Status").String()) != model.JobCompleted {
				return nil
			}
			if batch = batch.FieldByName("Result").Elem(); !batch.IsValid() {
				return badResponse("the batch has completed without a result")
			}
		}
		if ticket, ok := any(req).(model.Ticket); ok {
			return judgeItems(batch.FieldByName("Items"), l.submitted(ticket))
		}
		return judgeItems(batch.FieldByName("Items"), reflect.ValueOf(req).Len())
	}
	return layer, nil
}

func judgeItems(items reflect.Value, requests int) error {
	if items.Len() != requests {
		return badResponse("the batch has %d outcomes for %d requests", items.Len(), requests)
	}
	for i := range requests {
		// A result of the application's own may well be zero, and that of a model never is.
		item := items.Index(i)
		if _, billed := reflect.TypeAssert[model.Billed](item.FieldByName("Result").Addr()); billed && item.IsZero() {
			return badResponse("item %d of the batch has neither a result nor an error", i)
		}
	}
	return nil
}

func instanceOf(t reflect.Type, generic string) bool {
	return t.PkgPath() == reflect.TypeFor[model.Ticket]().PkgPath() && strings.HasPrefix(t.Name(), generic+"[")
}

// Package a2a speaks the Agent2Agent protocol, version 1.0, through its official SDK.
//
// [NewHandler] serves a pipeline of a serve.Server as an agent. A task is a run, so it
// outlives the connection and the process, and is under the server's identities,
// permissions and limits.
//
// [NewDelegate] lets an agent hand tasks to a remote one, under the policy and the
// journal of its run.
package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/serve"
)

// keepAlive keeps proxies from closing a quiet stream.
const keepAlive = 15 * time.Second

// Config describes a pipeline as an agent. It needs Pipeline and URL.
type Config struct {
	// Pipeline names one of the server's.
	Pipeline string
	// URL is where callers reach the handler, such as "https://example.com/a2a/desk". The
	// card states it, whatever host a request names.
	URL string
	// TextField is the field of the input that gets a message's text. The default is the only
	// required string field or, if none is required, the only one.
	TextField string
	// Card can change the agent card once it is drawn up: its version, its examples, or its
	// security scheme, which is a bearer token by default.
	Card func(*sdk.AgentCard)
}

// NewHandler returns the agent, for any path. A GET is answered with its card, which is public
// and has the pipeline's name and description. A POST is JSON-RPC.
func NewHandler(server *serve.Server, cfg Config) (http.Handler, error) {
	a, err := newService(server, cfg)
	if err != nil {
		return nil, fmt.Errorf("a2a: pipeline %q: %w", cfg.Pipeline, err)
	}
	// The SDK checks the protocol's version as it intercepts.
	rpc := a2asrv.NewJSONRPCHandler(&a2asrv.InterceptedHandler{Handler: a}, a2asrv.WithTransportKeepAlive(keepAlive))
	guarded := server.Guard(func(c *serve.Client, w http.ResponseWriter, r *http.Request) {
		rpc.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), clientKey{}, c)))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			guarded.ServeHTTP(w, r)
		case http.MethodGet, http.MethodHead:
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			_, _ = w.Write(a.publicCard) // the caller has gone
		default:
			w.Header().Set("Allow", "GET, HEAD, POST")
			server.Refuse(w, &serve.Problem{Status: http.StatusMethodNotAllowed, Detail: "an agent takes only GET and POST"})
		}
	}), nil
}

// service is the SDK's request handler. It keeps nothing of any task.
type service struct {
	server     *serve.Server
	pipeline   string
	input      shape
	publicCard []byte
	fullCard   *sdk.AgentCard
}

func newService(server *serve.Server, cfg Config) (*service, error) {
	if server == nil {
		return nil, errors.New("the server is nil")
	}
	if _, err := parseURL(cfg.URL); err != nil {
		return nil, err
	}
	var names []string
	for _, p := range server.Pipelines() {
		if names = append(names, p.Name); p.Name != cfg.Pipeline {
			continue
		}
		input, err := shapeOf(p.InputSchema).withTextField(cfg.TextField)
		if err != nil {
			return nil, err
		}
		public, full := cards(p, input, cfg)
		text, err := json.Marshal(public)
		return &service{server, p.Name, input, text, full}, err
	}
	return nil, fmt.Errorf("the server has no such pipeline%s", suggest.Hint(cfg.Pipeline, slices.Values(names)))
}

type clientKey struct{}

func clientOf(ctx context.Context) *serve.Client { return ctx.Value(clientKey{}).(*serve.Client) }

func refuse(kind error, format string, args ...any) error {
	return sdk.NewError(kind, fmt.Sprintf(format, args...))
}

func hasStatus(err error, status int) bool {
	p, ok := errors.AsType[*serve.Problem](err)
	return ok && p.Status == status
}

// explain puts an error in the protocol's terms, and tells a caller no more than the server would.
func (a *service) explain(err error) error {
	if _, own := errors.AsType[*sdk.Error](err); own || err == nil {
		return err
	}
	if errors.Is(err, context.Canceled) { // only a caller that is still there reads this
		return refuse(sdk.ErrInternalError, "the server is stopping; the task goes on, so ask again")
	}
	p, kind := a.server.Problem(err), sdk.ErrInternalError
	switch p.Status {
	case http.StatusNotFound:
		kind = sdk.ErrTaskNotFound
	case http.StatusForbidden:
		kind = sdk.ErrUnauthorized
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		kind = sdk.ErrInvalidParams
	case http.StatusConflict:
		kind = sdk.ErrUnsupportedOperation
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		kind = sdk.ErrServerError
	}
	return sdk.NewError(kind, p.Detail)
}

var errNoPush = refuse(sdk.ErrPushNotificationNotSupported, "this agent sends no push notifications; subscribe to the task, or get it")

func (*service) GetTaskPushConfig(context.Context, *sdk.GetTaskPushConfigRequest) (*sdk.PushConfig, error) {
	return nil, errNoPush
}

func (*service) ListTaskPushConfigs(context.Context, *sdk.ListTaskPushConfigRequest) (*sdk.ListTaskPushConfigResponse, error) {
	return nil, errNoPush
}

func (*service) CreateTaskPushConfig(context.Context, *sdk.PushConfig) (*sdk.PushConfig, error) {
	return nil, errNoPush
}

func (*service) DeleteTaskPushConfig(context.Context, *sdk.DeleteTaskPushConfigRequest) error {
	return errNoPush
}

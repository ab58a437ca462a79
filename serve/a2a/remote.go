package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/agentmesh/agentmesh/internal/remote"
)

// isPassing reports whether a request that has failed may succeed if it is made again.
func isPassing(err error) bool {
	if _, answered := errors.AsType[*sdk.Error](err); answered {
		return errors.Is(err, sdk.ErrServerError) || errors.Is(err, sdk.ErrInternalError)
	}
	return !errors.Is(err, remote.ErrRefused)
}

// mayHaveBegun reports whether a message that has failed may have started work all the same.
func mayHaveBegun(d *remote.Delivery, err error) bool {
	_, answered := errors.AsType[*sdk.Error](err)
	return d.Sent.Load() && !d.Declined() && (d.Unsure() || !answered || errors.Is(err, sdk.ErrInternalError))
}

// peer is an agent whose card has been read. Of that only flags are kept: its text is the
// word of a stranger, and goes to no model.
type peer struct {
	*a2aclient.Client
	streams, deduplicates, takesOnlyData bool
}

func connect(ctx context.Context, f *remote.Fence, at *url.URL) (*peer, error) {
	if !strings.HasSuffix(at.Path, ".json") {
		at = at.JoinPath(a2asrv.WellKnownAgentCardPath)
	}
	web := f.Client()
	card, err := agentcard.NewResolver(web).Resolve(ctx, at.String())
	if err != nil {
		return nil, err
	}
	usable := slices.DeleteFunc(card.SupportedInterfaces, func(i *sdk.AgentInterface) bool {
		u, err := parseURL(cmp.Or(i, &sdk.AgentInterface{}).URL)
		return err != nil || remote.OriginOf(u) != f.Origin
	})
	client, err := a2aclient.NewFromEndpoints(ctx, usable, a2aclient.WithJSONRPCTransport(web), a2aclient.WithRESTTransport(web))
	if err != nil { // which quotes the card
		return nil, fmt.Errorf("%w: its card offers neither JSON-RPC nor HTTP+JSON of A2A %s at %s", remote.ErrRefused, sdk.Version, f.Origin)
	}
	return &peer{
		Client: client, streams: card.Capabilities.Streaming,
		deduplicates:  slices.ContainsFunc(card.Capabilities.Extensions, func(e sdk.AgentExtension) bool { return e.URI == extension }),
		takesOnlyData: slices.Equal(card.DefaultInputModes, []string{dataMode}),
	}, nil
}

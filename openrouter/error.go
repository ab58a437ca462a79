package openrouter

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

const (
	service = "openrouter"
	// maxMessage keeps a page of HTML or an echoed prompt out of error texts.
	maxMessage = 2000
)

// errorEnvelope leaves out the body's user_id, which names the account.
type errorEnvelope struct {
	Error *wireError `json:"error"`
}

type wireError struct {
	Code         loose  `json:"code"`
	HTTPStatus   int    `json:"http_status"`
	Message      loose  `json:"message"`
	ErrorType    string `json:"error_type"`
	Availability *struct {
		Code       string `json:"code"`
		Retryable  *bool  `json:"retryable"`
		RetryAfter loose  `json:"retry_after"`
	} `json:"availability"`
	Metadata struct {
		ErrorType string           `json:"error_type"`
		Provider  string           `json:"provider_name"`
		Raw       loose            `json:"raw"`
		Headers   map[string]loose `json:"headers"`
	} `json:"metadata"`
}

// UnmarshalJSON never fails: an error of an odd shape is still an error, and
// whatever fits is kept.
func (w *wireError) UnmarshalJSON(data []byte) error {
	type fields wireError
	if json.Unmarshal(data, (*fields)(w)) != nil && w.Message == "" {
		return w.Message.UnmarshalJSON(data)
	}
	return nil
}

// loose is a value that is a string on most servers. Any other is kept as JSON.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && (data[0] == '"' || data[0] == 'n') {
		return wirejson.Unmarshal(data, (*string)(l))
	}
	*l = loose(data)
	return nil
}

// statusError reads a response whose status is not 2xx.
func statusError(status int, header http.Header, body []byte) *model.Error {
	var envelope errorEnvelope
	if wirejson.Unmarshal(body, &envelope) != nil || envelope.Error == nil {
		envelope.Error = &wireError{Message: loose(cmp.Or(strings.TrimSpace(string(body)), http.StatusText(status)))}
	}
	if location := header.Get("Location"); status/100 == 3 && location != "" {
		envelope.Error.Message = loose("not following the redirect to " + location + "; set Config.BaseURL to the final address")
	}
	return envelope.Error.typed(status, header)
}

func (w *wireError) typed(httpStatus int, header http.Header) *model.Error {
	e := &model.Error{
		Service:         service,
		Code:            cmp.Or(w.ErrorType, w.Metadata.ErrorType),
		Message:         string(w.Message),
		Provider:        w.Metadata.Provider,
		ProviderMessage: providerMessage(w.Metadata.Raw),
		GenerationID:    header.Get("X-Generation-Id"),
	}
	code, notANumber := strconv.Atoi(string(w.Code))
	if notANumber != nil {
		e.Code = cmp.Or(e.Code, string(w.Code))
	}
	if code < 400 || code > 599 {
		code = 0
	}
	if e.Status = cmp.Or(code, w.HTTPStatus, httpStatus); e.Status == http.StatusOK {
		e.Status = 0
	}

	words := strings.ToLower(e.Message + " " + e.ProviderMessage)
	e.Kind = cmp.Or(kindOfCode[e.Code], kindOfStatus(e.Status))
	if e.Kind == model.ErrInvalidRequest && (strings.Contains(words, "maximum context length") || strings.Contains(words, "prompt is too long")) {
		e.Kind = model.ErrContextLength
	}
	e.Retryable = passes(e.Kind) && !strings.Contains(words, "free-models-per-day")

	e.RetryAfter = retryAfter(header.Get("Retry-After"))
	if a := w.Availability; a != nil {
		e.Code = cmp.Or(e.Code, a.Code)
		e.RetryAfter = cmp.Or(e.RetryAfter, retryAfter(string(a.RetryAfter)))
		if a.Retryable != nil {
			e.Retryable = *a.Retryable
		}
	}
	const resetHeader = "X-RateLimit-Reset"
	if ms, err := strconv.ParseInt(cmp.Or(header.Get(resetHeader), string(w.Metadata.Headers[resetHeader])), 10, 64); err == nil && e.Kind == model.ErrRateLimited {
		e.RetryAfter = cmp.Or(e.RetryAfter, max(0, time.Until(time.UnixMilli(ms))))
	}
	return e
}

// providerMessage digs the provider's words out of its raw error, which may be
// text or that provider's own JSON.
func providerMessage(raw loose) string {
	var nested struct {
		Message string `json:"message"`
		Error   struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	_ = json.Unmarshal([]byte(raw), &nested) // any other shape is shown as it is
	return cmp.Or(nested.Error.Message, nested.Message, strings.TrimSpace(string(raw)))
}

// retryAfter reads seconds or an HTTP date.
func retryAfter(value string) time.Duration {
	const year = 365 * 24 * 60 * 60
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, year) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

var kindOfCode = map[string]model.ErrorKind{
	"context_length_exceeded":  model.ErrContextLength,
	"invalid_request":          model.ErrInvalidRequest,
	"invalid_prompt":           model.ErrInvalidRequest,
	"max_tokens_exceeded":      model.ErrInvalidRequest,
	"token_limit_exceeded":     model.ErrInvalidRequest,
	"string_too_long":          model.ErrInvalidRequest,
	"invalid_image":            model.ErrInvalidRequest,
	"image_too_large":          model.ErrInvalidRequest,
	"image_too_small":          model.ErrInvalidRequest,
	"unsupported_image_format": model.ErrInvalidRequest,
	"image_download_failed":    model.ErrInvalidRequest,
	"precondition_failed":      model.ErrInvalidRequest,
	"payload_too_large":        model.ErrInvalidRequest,
	"unprocessable":            model.ErrInvalidRequest,
	"authentication":           model.ErrAuthentication,
	"payment_required":         model.ErrPayment,
	"insufficient_quota":       model.ErrPayment,
	"permission_denied":        model.ErrForbidden,
	"content_policy_violation": model.ErrForbidden,
	"refusal":                  model.ErrForbidden,
	"not_found":                model.ErrNotFound,
	"image_not_found":          model.ErrNotFound,
	"rate_limit_exceeded":      model.ErrRateLimited,
	"timeout":                  model.ErrTimeout,
	"server":                   model.ErrUnavailable,
	"provider_unavailable":     model.ErrUnavailable,
	"provider_overloaded":      model.ErrUnavailable,
}

func kindOfStatus(status int) model.ErrorKind {
	const edgeTimeout = 524
	switch status {
	case http.StatusUnauthorized:
		return model.ErrAuthentication
	case http.StatusPaymentRequired:
		return model.ErrPayment
	case http.StatusForbidden:
		return model.ErrForbidden
	case http.StatusNotFound:
		return model.ErrNotFound
	case http.StatusTooManyRequests:
		return model.ErrRateLimited
	case http.StatusRequestTimeout, http.StatusGatewayTimeout, edgeTimeout:
		return model.ErrTimeout
	}
	if status >= 300 && status < 500 {
		return model.ErrInvalidRequest
	}
	return model.ErrUnavailable
}

// passes reports whether a failure of this kind may be gone on the next try.
func passes(kind model.ErrorKind) bool {
	switch kind {
	case model.ErrRateLimited, model.ErrTimeout, model.ErrUnavailable, model.ErrConnection, model.ErrTruncated, model.ErrBadResponse:
		return true
	default:
		return false
	}
}

// lost reports whether the model may have answered, and been paid, without the
// answer reaching us.
func lost(e *model.Error) bool {
	if e.Kind != model.ErrConnection {
		return e.Kind == model.ErrTimeout || e.Kind == model.ErrTruncated || e.Kind == model.ErrBadResponse
	}
	op, ok := errors.AsType[*net.OpError](e.Err)
	neverSent := wrongPeer(e.Err) || ok && (op.Op == "dial" || op.Op == "proxyconnect")
	return !neverSent
}

// wrongPeer reports whether the handshake failed in a way that only a change of
// configuration can mend.
func wrongPeer(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || notTLS || errors.Is(err, http.ErrSchemeMismatch)
}

// malformed reports a body that is not the JSON we asked for. It quotes the
// body only if that is no JSON at all, since an answer must stay out of logs.
func malformed(err error, body string) *model.Error {
	body = strings.TrimSpace(body)
	switch {
	case body == "":
		return failure(model.ErrBadResponse, "the response is empty")
	case body[0] != '{':
		return failure(model.ErrBadResponse, "the response is not JSON; is Config.BaseURL right? It says: %s", body)
	}
	return failure(model.ErrBadResponse, "the response is malformed: %v", err)
}

// redact makes an error fit for a log: short, and without the key, which a
// server may echo.
func (c *Client) redact(err error) error {
	e, ok := errors.AsType[*model.Error](err)
	if !ok {
		return err
	}
	// A placeholder such as "x" is no secret, and is part of ordinary words.
	const shortestSecret = 8
	key := c.cfg.APIKey
	for _, text := range []*string{&e.Message, &e.ProviderMessage, &e.Provider, &e.Code} {
		if len(key) >= shortestSecret {
			*text = strings.ReplaceAll(*text, key, "[key]")
		}
		if len(*text) > maxMessage {
			*text = strings.ToValidUTF8((*text)[:maxMessage], "") + "…"
		}
	}
	if e.Err != nil && len(key) >= shortestSecret && strings.Contains(e.Err.Error(), key) {
		e.Err = nil
	}
	return err
}

package api

import (
	"context"
	"path"
	"strings"

	"connectrpc.com/connect"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/internal/backoff"
)

func failOver(client *transport.Client) connect.UnaryInterceptorFunc {
	const tries = 5
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			response, err := next(ctx, request)
			pause := backoff.Retry()
			for try := 1; try < tries && lost(err) && !Unreachable(err) && len(client.Addresses()) > 1 && repeatable(request) && pause.Wait(ctx); try++ {
				client.Close()
				again, againErr := next(ctx, request)
				// That a repeat was never sent says nothing of the first call.
				if !Unreachable(againErr) {
					response, err = again, againErr
				}
			}
			return response, err
		}
	}
}

func lost(err error) bool {
	return err != nil && (!connect.IsWireError(err) || connect.CodeOf(err) == connect.CodeUnavailable)
}

func repeatable(request connect.AnyRequest) bool {
	method := path.Base(request.Spec().Procedure)
	named, ok := request.Any().(interface{ GetRequestId() string })
	return strings.HasPrefix(method, "Get") || strings.HasPrefix(method, "List") || (ok && named.GetRequestId() != "")
}

package server

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state"
)

func (s controllerService) ListAudit(
	ctx context.Context, r *croftv1.ListAuditRequest,
) (*croftv1.ListAuditResponse, error) {
	limit, err := parseLimit(r.GetLimit(), state.MaxAudit)
	if err != nil {
		return nil, err
	}
	entries, err := s.state.Audit(ctx, state.AuditFilter{
		Token: r.GetToken(),
		Model: r.GetModel(),
		Since: wire.DecodeTime(r.GetSince()),
		Limit: limit,
	})
	if err != nil {
		return nil, err
	}
	return &croftv1.ListAuditResponse{Entries: wire.Each(entries, encodeAuditEntry)}, nil
}

func encodeAuditEntry(entry access.AuditEntry) *croftv1.AuditEntry {
	return &croftv1.AuditEntry{
		Time:   wire.EncodeTime(entry.Time),
		Token:  entry.Token,
		From:   entry.From,
		Action: entry.Action,
		Model:  entry.Model,
		Detail: entry.Detail,
	}
}

package server

import (
	"context"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/usage"
)

const defaultUsagePeriod = 30 * 24 * time.Hour

func (s modelService) GetUsage(ctx context.Context, r *croftv1.GetUsageRequest) (*croftv1.GetUsageResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	by, err := usage.ParseGrouping(r.GetBy())
	if err != nil {
		return nil, apierror.Invalid(err)
	}
	since := time.Now().Add(-defaultUsagePeriod)
	if r.Since != nil {
		since = r.GetSince().AsTime()
	}
	lines, err := m.Usage(ctx, since, by)
	if err != nil {
		return nil, err
	}

	response := &croftv1.GetUsageResponse{Since: wire.EncodeTime(since)}
	for _, line := range lines {
		response.Usage = append(response.Usage, encodeUsage(line, by))
	}
	return response, nil
}

func encodeUsage(line usage.Line, by usage.Grouping) *croftv1.Usage {
	encoded := &croftv1.Usage{
		Machines:     int32(line.Machines),
		MachineHours: line.Hours,
		BusyHours:    line.BusyHours,
		BusyShare:    line.BusyShare(),
	}
	if by == usage.ByUser {
		encoded.User = new(line.Name)
	} else {
		encoded.Pool = new(line.Name)
	}
	if line.IsPriced {
		encoded.Cost = new(line.Cost)
	}
	return encoded
}

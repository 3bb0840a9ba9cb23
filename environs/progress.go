package environs

import "context"

// progressKey is the context key of the function that receives a start's progress.
type progressKey struct{}

// ReportProgress lets a slow StartInstance say how it is going. Pass the context that
// StartInstance was given. The message is the machine's status until the next report, or until
// the start ends. If nothing listens, ReportProgress does nothing.
func ReportProgress(ctx context.Context, message string) {
	if listener, ok := ctx.Value(progressKey{}).(func(string)); ok {
		listener(message)
	}
}

// WithProgress returns a context for a start, in which [ReportProgress] calls listener.
func WithProgress(ctx context.Context, listener func(message string)) context.Context {
	return context.WithValue(ctx, progressKey{}, listener)
}

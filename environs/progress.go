package environs

import "context"

type progressKey struct{}

// ReportProgress says how a start that takes a while is going. The message is the
// machine's status until the next, or until the start ends. Ctx is that of the start.
func ReportProgress(ctx context.Context, message string) {
	if hear, ok := ctx.Value(progressKey{}).(func(string)); ok {
		hear(message)
	}
}

// WithProgress returns a context for a start, whose reports go to hear.
func WithProgress(ctx context.Context, hear func(message string)) context.Context {
	return context.WithValue(ctx, progressKey{}, hear)
}

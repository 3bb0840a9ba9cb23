package environs_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/croftworks/croft/environs"
)

// A broker says that a zone is full, and that the call made nothing. Croft then tries the next
// zone at once.
func ExampleError() {
	zoneFull := &environs.Error{Kind: environs.Capacity, NothingCreated: true, Err: errors.New("no free host")}
	err := fmt.Errorf("zone a: %w", zoneFull)

	fmt.Println(environs.Classify(err).Kind, "-", err)
	// Output: capacity - zone a: no free host
}

func ExampleReportProgress() {
	// Croft, or a test, listens.
	ctx := environs.WithProgress(context.Background(), func(message string) { fmt.Println("status:", message) })

	// StartInstance reports.
	environs.ReportProgress(ctx, "copying the image")
	// Output: status: copying the image
}

package commands

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/machine"
)

// statusCommand is croft status.
type statusCommand struct {
	*session
	filter    filter.Filter
	watch     bool
	allModels bool
}

func newStatusCommand(s *session) *cobra.Command {
	c := &statusCommand{session: s}
	command := &cobra.Command{
		Use:     "status",
		Aliases: []string{"ls"},
		Short:   "Show a model's pools, machines and containers",
		Long: `Show a model's pools, machines and containers. With more than 500, the table
counts them and lists only the troubled ones; croft machine list has them all.`,
		Example: `  croft status
  croft status --watch
  croft status --pool web --status down,error
  croft status --all-models --format json`,
		Args: exactArgs(0),
		RunE: s.withController(c.run),
	}
	command.Flags().BoolVar(&c.watch, "watch", false, "print it again at each change, until Ctrl-C")
	command.Flags().BoolVar(&c.allModels, "all-models", false, "show every model")
	s.addFilterFlags(command, &c.filter)
	s.addFormatFlag(command)
	return command
}

func (c *statusCommand) run(ctx context.Context, _ []string) error {
	if c.allModels && c.watch {
		return usageErrorf("--watch follows one model; drop --all-models")
	}
	if c.allModels && !c.filter.IsEmpty() {
		return usageErrorf("--pool and --status are for one model; drop --all-models")
	}

	if c.watch {
		return c.watchModel(ctx)
	}
	if c.allModels {
		return c.printAllModels(ctx)
	}
	return c.streamFilteredStatus(ctx, c.filter, func(overview *croftv1.Status, machines view.MachineStream) error {
		return c.writeStreamedStatus(c.stdout, overview, machines)
	})
}

// watchModel prints the status again at each change, until an interrupt or the model's removal.
func (c *statusCommand) watchModel(ctx context.Context) error {
	c.format = c.format.Streamed()
	redrawInPlace := c.format == output.AsTable && output.IsTerminal(c.stdout)

	lastShown := ""
	err := follow.Watch(ctx, c.client, c.modelName(), func(watched *follow.Status) (bool, error) {
		status := watched.Sorted()
		// The filter is checked only at first. A pool that is removed later was no typing mistake.
		if lastShown == "" {
			if err := checkFilter(c.filter, status); err != nil {
				return false, err
			}
		}

		frame := &output.Frame{ForTerminal: redrawInPlace}
		if err := c.writeStatus(frame, c.filter.Apply(status)); err != nil {
			return false, err
		}
		if frame.String() != lastShown {
			c.showFrame(frame)
			lastShown = frame.String()
		}

		modelIsGone := machine.Life(watched.Model.GetLife()) == machine.Dead
		return modelIsGone, nil
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // An interrupt is the normal way to stop watching.
	}
	return err
}

// showFrame draws a frame over the one before on a terminal, and elsewhere prints it after that.
func (c *statusCommand) showFrame(frame *output.Frame) {
	if frame.ForTerminal {
		frame.Draw(c.stdout)
		return
	}

	// JSON needs no separator, since each value is one line.
	separators := map[output.Format]string{output.AsTable: "\n", output.AsYAML: "---\n"}
	_, _ = fmt.Fprint(c.stdout, separators[c.format]+frame.String())
}

func (c *statusCommand) printAllModels(ctx context.Context) error {
	response, err := c.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	if err != nil {
		return err
	}
	statuses := c.openEachStatus(ctx, response.GetModels())
	if c.format != output.AsTable {
		return output.Encode(c.stdout, c.format, output.Object{"models": dataOfEach(statuses)})
	}

	isFirst := true
	for status, err := range statuses {
		if err != nil {
			return err
		}
		if !isFirst {
			output.BlankLine(c.stdout)
		}
		isFirst = false
		modelSuffix := " -m " + status.Overview.GetModel().GetName()
		if err := view.Status(c.stdout, status.Overview, status.Machines, modelSuffix); err != nil {
			return err
		}
	}
	return nil
}

// openEachStatus opens the status of one model after another. Each is closed before the next is opened.
func (c *statusCommand) openEachStatus(ctx context.Context, models []*croftv1.Model) output.Stream[*api.StatusReader] {
	return func(yield func(*api.StatusReader, error) bool) {
		for _, model := range models {
			status, err := c.client.OpenStatus(ctx, model.GetUuid())
			if err != nil {
				yield(nil, err)
				return
			}
			wantsMore := yield(status, nil)
			status.Close()
			if !wantsMore {
				return
			}
		}
	}
}

// dataOfEach converts the statuses of several models, for JSON and YAML.
func dataOfEach(statuses output.Stream[*api.StatusReader]) output.Stream[view.StatusData] {
	return func(yield func(view.StatusData, error) bool) {
		for status, err := range statuses {
			if err != nil {
				yield(view.StatusData{}, err)
				return
			}
			if !yield(view.NewStatusData(status.Overview, status.Machines).WithEveryKey(), nil) {
				return
			}
		}
	}
}

// writeStatus writes one model's status to w, in the format that the user has chosen.
func (s *session) writeStatus(w io.Writer, status *croftv1.Status) error {
	return s.writeStreamedStatus(w, status, output.StreamOf(status.GetMachines()))
}

// writeStreamedStatus is writeStatus for a status whose machines come from a stream.
func (s *session) writeStreamedStatus(w io.Writer, overview *croftv1.Status, machines view.MachineStream) error {
	if s.format == output.AsTable {
		return view.Status(w, overview, machines, s.modelSuffix())
	}
	return output.Encode(w, s.format, view.NewStatusData(overview, machines))
}

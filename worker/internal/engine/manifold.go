package engine

import (
	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"
)

// Standalone returns the manifold of a worker that depends on no other.
func Standalone[W worker.Worker](start func() (W, error)) dependency.Manifold {
	return dependency.Manifold{
		Start: func(dependency.Context) (worker.Worker, error) {
			return asWorker(start())
		},
	}
}

// DependingOn returns the manifold of a worker that depends on one other, whose name is input. The worker
// is started with that other one, and runs only while that does.
func DependingOn[Input, W worker.Worker](input string, start func(Input) (W, error)) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{input},
		Start: func(dependencies dependency.Context) (worker.Worker, error) {
			var inputWorker worker.Worker
			if err := dependencies.Get(input, &inputWorker); err != nil {
				return nil, errors.Trace(err)
			}
			return asWorker(start(inputWorker.(Input)))
		},
	}
}

// outputWorkerItself is the Output of every manifold: a worker that depends on another is given
// that whole worker.
func outputWorkerItself(in worker.Worker, out any) error {
	*out.(*worker.Worker) = in
	return nil
}

// asWorker converts the results of a constructor. After an error it returns a nil interface, and
// not an interface that holds a nil pointer.
func asWorker[W worker.Worker](w W, err error) (worker.Worker, error) {
	if err != nil {
		return nil, err
	}
	return w, nil
}

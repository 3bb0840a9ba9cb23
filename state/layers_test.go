package state

import (
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// callGraph says, for each file, which other files it calls, and by what function.
type callGraph map[string]map[string]string

func TestCallsBetweenFilesRunOneWay(t *testing.T) {
	calls := loadCallGraph(t)
	require.NotEmpty(t, calls)
	for _, file := range slices.Sorted(maps.Keys(calls)) {
		if cycle := calls.path(file, file, map[string]bool{}); cycle != nil {
			t.Errorf("%s calls itself through other files:\n\t%s", file, strings.Join(cycle, "\n\t"))
		}
	}
}

func loadCallGraph(t *testing.T) callGraph {
	loaded, err := packages.Load(&packages.Config{
		Mode:       packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo,
		Env:        append(os.Environ(), "CGO_ENABLED=0"),
		BuildFlags: []string{"-trimpath"},
	}, ".")
	require.NoError(t, err)
	self := loaded[0]
	require.Empty(t, self.Errors)

	calls := callGraph{}
	for use, used := range self.TypesInfo.Uses {
		function, isFunction := used.(*types.Func)
		if !isFunction || function.Pkg() != self.Types {
			continue
		}
		caller := filepath.Base(self.Fset.Position(use.Pos()).Filename)
		callee := filepath.Base(self.Fset.Position(function.Pos()).Filename)
		if caller == callee {
			continue
		}
		if calls[caller] == nil {
			calls[caller] = map[string]string{}
		}
		calls[caller][callee] = function.Name()
	}
	return calls
}

// path returns the calls that lead from one file to another, or nil if none do.
func (g callGraph) path(from, to string, visited map[string]bool) []string {
	visited[from] = true
	for _, next := range slices.Sorted(maps.Keys(g[from])) {
		step := g[from][next] + " in " + next
		if next == to {
			return []string{step}
		}
		if visited[next] {
			continue
		}
		if rest := g.path(next, to, visited); rest != nil {
			return append([]string{step}, rest...)
		}
	}
	return nil
}

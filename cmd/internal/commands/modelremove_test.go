package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/stack"
)

func TestAnswerCoversNoMoreThanTheQuestionShowed(t *testing.T) {
	lab := []stackInModel{{stack: &croftv1.Stack{Name: "lab"}}}
	other := []stackInModel{{stack: &croftv1.Stack{Name: "other"}}}
	shown := modelContents{uuid: "a", machines: 2, stacks: lab}

	assert.True(t, shown.coveredBy(shown))
	assert.True(t, modelContents{uuid: "a", machines: 1, stacks: lab}.coveredBy(shown))
	assert.False(t, modelContents{uuid: "a", machines: 3, stacks: lab}.coveredBy(shown))
	assert.False(t, modelContents{uuid: "a", machines: 2, stacks: other}.coveredBy(shown))
	assert.False(t, modelContents{uuid: "b", machines: 2, stacks: lab}.coveredBy(shown))
}

func TestStackObstacleNamesItsWayOut(t *testing.T) {
	tests := []struct {
		stack      *croftv1.Stack
		mayDestroy bool
		want       string
	}{{
		stack: &croftv1.Stack{Name: "lab"},
	}, {
		stack:      &croftv1.Stack{Name: "lab", ResourceCount: 1},
		mayDestroy: true,
	}, {
		stack: &croftv1.Stack{Name: "lab", ResourceCount: 1},
		want:  "has 1 resource; to destroy those too, add --destroy-stacks",
	}, {
		stack:      &croftv1.Stack{Name: "lab", Unrecorded: []*croftv1.Unrecorded{{}}},
		mayDestroy: true,
		want:       "has 1 unrecorded resource, which no destroy removes; see: croft stack show lab -m ci",
	}, {
		stack:      &croftv1.Stack{Name: "lab", Job: "7"},
		mayDestroy: true,
		want:       "is busy with job 7; end it with: croft job cancel 7",
	}, {
		stack: &croftv1.Stack{Name: "lab", Job: "7", Status: string(stack.Locked)},
		want:  "waits for the state of job 7, which is lost; give that up with: croft stack unlock lab -m ci",
	}}
	for _, test := range tests {
		assert.Equal(t, test.want, stackObstacle(test.stack, "ci", test.mayDestroy))
	}
}

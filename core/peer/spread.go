package peer

import (
	"cmp"
	"slices"
)

// Assignment says where a model's workers run.
type Assignment struct {
	// Holder is the controller that runs the model now. It is empty if none does.
	Holder Name

	// Bound is the only controller that can run the model, because the model's cloud is on that
	// controller's host. It is empty if any controller can.
	Bound Name
}

// Spread divides the models among the live controllers. It returns the holder of each model, in
// the order of the models, with "" for a model that no live controller can run.
//
// A move restarts a model's workers, so Spread moves as few models as it can. It stops once no
// controller has a movable model that it could give to a controller with two models fewer.
func Spread(models []Assignment, live []Name) []Name {
	s := spreader{
		models:  models,
		live:    live,
		holders: make([]Name, len(models)),
		load:    map[Name]int{},
	}
	if len(live) == 0 {
		return s.holders
	}

	s.keepLiveHolders()
	s.placeUnheldModels()
	s.evenOut()
	return s.holders
}

// A spreader has the state of one call of Spread. It refers to a model by its index in models.
type spreader struct {
	models []Assignment
	live   []Name

	// holders has the controller that is chosen so far for each model.
	holders []Name

	// load counts the models of each controller in holders.
	load map[Name]int
}

// keepLiveHolders gives each bound model to its controller, and leaves each other model where it
// is, provided that the controller in question is live.
func (s *spreader) keepLiveHolders() {
	for model, assignment := range s.models {
		holder := cmp.Or(assignment.Bound, assignment.Holder)
		if slices.Contains(s.live, holder) {
			s.assign(model, holder)
		}
	}
}

// placeUnheldModels gives each movable model that has no holder to the least loaded controller.
func (s *spreader) placeUnheldModels() {
	for model := range s.models {
		if s.isMovable(model) && s.holders[model] == "" {
			s.assign(model, s.leastLoaded())
		}
	}
}

// evenOut moves one model at a time from the most loaded controller to the least loaded one, for
// as long as that makes the loads more even.
func (s *spreader) evenOut() {
	for {
		target := s.leastLoaded()
		model, found := s.modelToMove(target)
		if !found {
			return
		}
		s.load[s.holders[model]]--
		s.assign(model, target)
	}
}

// modelToMove returns the first movable model of the most loaded controller that has one, if that
// controller has at least two models more than the target.
func (s *spreader) modelToMove(target Name) (model int, found bool) {
	loadToBeat := s.load[target] + 1
	for candidate, holder := range s.holders {
		if s.isMovable(candidate) && s.load[holder] > loadToBeat {
			model = candidate
			found = true
			loadToBeat = s.load[holder]
		}
	}
	return model, found
}

func (s *spreader) assign(model int, holder Name) {
	s.holders[model] = holder
	s.load[holder]++
}

func (s *spreader) isMovable(model int) bool {
	return s.models[model].Bound == ""
}

// leastLoaded returns the first of the live controllers that have the fewest models.
func (s *spreader) leastLoaded() Name {
	return slices.MinFunc(s.live, func(a, b Name) int {
		return cmp.Compare(s.load[a], s.load[b])
	})
}

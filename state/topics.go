package state

import (
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

// These are the kinds of topic that can be watched. A topic's group is the UUID of a model, if it
// is about one. Its scope narrows it to one machine, host, owner or job.
//
// The change log stores these numbers, so a new kind goes at the end.
const (
	modelListTopic     store.TopicKind = iota // which models there are, and which controller runs each
	modelTopic                                // a model, its cloud, its credential and its run policies
	poolsTopic                                // the pools of a model, and the statuses of their machines
	ledgerTopic                               // the ledger of a model, and the outcome of its sweeps
	machinesTopic                             // the machines of a model
	ownedTopic                                // the machines of the owner in the scope
	containersTopic                           // the containers on the host in the scope
	selfTopic                                 // the machine in the scope, and which containers it has
	machineLogTopic                           // the log of the machine in the scope
	sweepsTopic                               // the requests for a sweep on the host in the scope or, with none, on the cloud
	queueTopic                                // the jobs that are pending, and those that are to stop
	leasesTopic                               // the jobs that executors hold, and their time-outs
	jobTopic                                  // the job in the scope, and its log
	tokensTopic                               // which tokens and sessions there are
	peersTopic                                // which controllers there are
	presenceTopic                             // which agents and executors are connected to each controller
	binariesTopic                             // the agent binaries that users added
	startsTopic                               // the timings of a model's starts, each added when its machine is ready
	forgesTopic                               // which queues at forges a model has, and which pools name them
	runnersTopic                              // the runners of a model, and how far their machines have come
	kitTopic                                  // the run policy of the machine in the scope, and the registration of its runner
	claimsTopic                               // the claims of the user in the scope
	stacksTopic                               // the stacks of a model and the ends of their jobs or, with no group, which models have had such a change
	agentSettingsTopic                        // all of modelTopic that concerns every agent of a model
)

// controllerTopic returns a topic that belongs to no model.
func controllerTopic(kind store.TopicKind) store.Topic {
	return store.Topic{Kind: kind}
}

// topicOf returns a topic of a whole model.
func topicOf(modelUUID model.UUID, kind store.TopicKind) store.Topic {
	return store.Topic{Kind: kind, Group: string(modelUUID)}
}

// scopedTopicOf returns a topic of one machine, host or owner in a model.
func scopedTopicOf[S ~string](modelUUID model.UUID, kind store.TopicKind, scope S) store.Topic {
	return store.Topic{Kind: kind, Group: string(modelUUID), Scope: string(scope)}
}

// topicOfJob returns the topic of one job.
func topicOfJob(id job.ID) store.Topic {
	return store.Topic{Kind: jobTopic, Scope: id.String()}
}

// notifySettings tells all of a model's workers, and all its agents, to read their settings again.
func (t *tx) notifySettings(modelUUID model.UUID) {
	t.Notify(topicOf(modelUUID, modelTopic))
	t.Notify(topicOf(modelUUID, agentSettingsTopic))
}

package flow

import (
	"time"

	"github.com/robfig/cron/v3"
)

// Defaults of a definition.
const (
	defaultQueueCount = 10_000
	defaultQueueSize  = 256 << 20
	defaultPenalty    = 30 * time.Second
	defaultYield      = time.Second
	defaultAttempts   = 10
	defaultBackoff    = 250 * time.Millisecond
	defaultMaxBackoff = 15 * time.Second
)

// plan is a valid definition, with its defaults filled in and its names resolved.
type plan struct {
	name        string
	repository  RepositorySettings
	services    []plannedService
	processors  []plannedProcessor
	connections []Connection
	// sides has one for each load-balanced connection.
	sides []farSide
	// secrets holds Definition.Secrets and the values of secret properties.
	secrets []string
}

type plannedService struct {
	name   string
	spec   ServiceSpec
	config Config
}

type plannedProcessor struct {
	ProcessorDefinition
	spec   ProcessorSpec
	config Config
	// relationships holds the spec's and its Routes.
	relationships []Relationship
	schedule      schedule
}

type scheduleKind uint8

const (
	onWork scheduleKind = iota
	once
	onStart
	onInterval
	onCron
)

type schedule struct {
	kind     scheduleKind
	interval time.Duration
	cron     cron.Schedule
}

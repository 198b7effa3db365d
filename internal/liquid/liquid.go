// Package liquid is Slotkeeper's side of LIQUID, the protocol by which Limes asks a
// service for its resources, reports and consent to commitments. It knows nothing of HTTP.
package liquid

import (
	"errors"

	"github.com/slotkeeper/slotkeeper/internal/engine"
)

// Service answers Limes. It is safe for concurrent use.
type Service struct {
	engine *engine.Engine
	config Config
}

// New returns the service and adds its job, so it must be called before the engine runs.
// It fails on a bad configuration.
func New(e *engine.Engine, config Config) (*Service, error) {
	if err := errors.Join(config.Validate()...); err != nil {
		return nil, err
	}
	return &Service{engine: e, config: config}, nil
}

package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
)

// WatchRedis times a client's calls and counts their failures. It must come before the client's first use.
func (m *Metrics) WatchRedis(client redis.UniversalClient) {
	client.AddHook(redisHook{
		duration: m.histogram("redis_call_duration_seconds", "Time of a call to Redis. A pipeline is one call.",
			.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5),
		failures: m.counter("redis_call_errors_total", "Calls to Redis that failed."),
	})
}

type redisHook struct {
	duration prometheus.Histogram
	failures prometheus.Counter
}

func (redisHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h redisHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		began := time.Now()
		err := next(ctx, cmd)
		h.record(cmd, began, err)
		return err
	}
}

func (h redisHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		began := time.Now()
		err := next(ctx, cmds)
		if len(cmds) > 0 {
			h.record(cmds[0], began, err)
		}
		return err
	}
}

func (h redisHook) record(cmd redis.Cmder, began time.Time, err error) {
	switch cmd.Name() {
	case "hello", "client", "info", "config", "wait":
		return // A healthy server may refuse these, and WAIT is slow by design.
	}
	h.duration.Observe(time.Since(began).Seconds())
	if err != nil && !errors.Is(err, redis.Nil) && !errors.Is(err, context.Canceled) && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		h.failures.Inc()
	}
}

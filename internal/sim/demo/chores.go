package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/openapi"
)

const chorePause = 5 * time.Second

// goOn does, until the context ends, what else happens on a cloud, so that every view has something to show.
func (s *story) goOn(ctx context.Context) error {
	ticker := time.NewTicker(chorePause)
	defer ticker.Stop()
	for round := 0; ; round++ {
		err := errors.Join(s.askInVain(ctx), s.world.Limes.Collect(ctx))
		if round == 0 {
			err = errors.Join(err, s.bookCourses(ctx))
		}
		if round%24 == 0 {
			err = errors.Join(err, s.commitLocally(ctx, 24*chorePause), s.bookBriefly(ctx, 12*chorePause))
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("the demo's traffic met an error", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func (s *story) askInVain(ctx context.Context) error {
	op, err := s.world.Cloud.Create(ctx, simcloud.CreateSpec{Project: beta, Flavor: flavorName(smallestGiB), Zone: smallZone})
	if err != nil && !errors.Is(err, simcloud.ErrNoValidHost) {
		return err
	}
	return s.world.Cloud.Delete(ctx, op.ServerID())
}

func (s *story) commitLocally(ctx context.Context, lasting time.Duration) error {
	_, err := s.post(ctx, "commitments", openapi.NewCommitment{Project: gamma, Zone: Zone, Flavor: flavorName(slotGiB), Count: 2, End: time.Now().Add(lasting)})
	return err
}

// post makes something through the admin API, as an operator would. It returns no ID if a visitor has taken all the room.
func (s *story) post(ctx context.Context, collection string, item any) (id string, err error) {
	body, err := json.Marshal(item)
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/api/v1/"+collection, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices && resp.StatusCode != http.StatusConflict {
		return "", fmt.Errorf("adding to the %s got status %d", collection, resp.StatusCode)
	}
	var made struct{ ID string }
	err = json.NewDecoder(resp.Body).Decode(&made)
	return made.ID, err
}

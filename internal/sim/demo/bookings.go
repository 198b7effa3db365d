package demo

import (
	"context"
	"errors"
	"time"

	"github.com/slotkeeper/slotkeeper/internal/sim/simcloud"
	"github.com/slotkeeper/slotkeeper/openapi"
	"github.com/slotkeeper/slotkeeper/reservations"
)

// bookCourses fills the calendar with two weekly courses that follow each other in the same room, unless a real Redis still has them.
func (s *story) bookCourses(ctx context.Context) error {
	var booked bool
	if s.engine.Store().View(func(l *reservations.Ledger) { booked = l.HasBookings() }); booked {
		return nil
	}
	tomorrow := time.Now().UTC().Truncate(24 * time.Hour).Add(24 * time.Hour)
	weekly := &openapi.Repeat{EveryDays: 7, Times: 12}
	_, first := s.book(ctx, openapi.NewBooking{
		Name: "Morning course", Project: beta, Flavor: flavorName(smallestGiB), Count: 2 * slotGiB / smallestGiB,
		Start: tomorrow.Add(9 * time.Hour), End: tomorrow.Add(12 * time.Hour), Repeat: weekly,
	})
	_, second := s.book(ctx, openapi.NewBooking{
		Name: "Afternoon lab", Project: alpha, Flavor: flavorName(slotGiB), Count: 2,
		Start: tomorrow.Add(13 * time.Hour), End: tomorrow.Add(17 * time.Hour), Repeat: weekly,
	})
	return errors.Join(first, second)
}

// bookBriefly boots a member into a booking that soon ends, so that a visitor can watch it being deleted.
func (s *story) bookBriefly(ctx context.Context, lasting time.Duration) error {
	id, err := s.book(ctx, openapi.NewBooking{Name: "Short job", Project: beta, Flavor: flavorName(slotGiB), Count: 1, End: time.Now().Add(lasting)})
	if id != "" {
		_, err = s.world.Cloud.Create(ctx, simcloud.CreateSpec{Project: beta, Flavor: flavorName(slotGiB), Zone: Zone, Booking: id})
	}
	return err
}

// book returns no ID if a visitor has taken all the room.
func (s *story) book(ctx context.Context, item openapi.NewBooking) (id string, err error) {
	item.Zone = Zone
	return s.post(ctx, "bookings", item)
}

# Each alert has an entry under its name in docs/runbook.md, and a test in alerts_test.yml.
# A deployment is one namespace and job. Its replicas all export the ledger's gauges, hence "max".
groups:
  - name: slotkeeper-commitments
    rules:
      - alert: SlotkeeperCommitmentShort
        expr: |-
          max by (namespace, job, group, zone) (slotkeeper_short_memory_bytes) > 0
          or max by (namespace, job, group, zone) (slotkeeper_short_cores) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Commitments of group {{ $labels.group }} in {{ $labels.zone }} lack room.
          runbook: docs/runbook.md#slotkeepercommitmentshort

      - alert: SlotkeeperCommitmentScattered
        expr: |-
          max by (namespace, job, group, zone) (slotkeeper_scattered_memory_bytes) > 0
          or max by (namespace, job, group, zone) (slotkeeper_scattered_cores) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Commitments of group {{ $labels.group }} in {{ $labels.zone }} are not reserved in their proper pieces.
          runbook: docs/runbook.md#slotkeepercommitmentscattered

      - alert: SlotkeeperCommitmentStartsAtRisk
        expr: max by (namespace, job, group, zone) (slotkeeper_commitments_starting_at_risk) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Commitments of group {{ $labels.group }} in {{ $labels.zone }} start within a week and would not fit today.
          runbook: docs/runbook.md#slotkeepercommitmentstartsatrisk

      - alert: SlotkeeperBookingAtRisk
        expr: max by (namespace, job, zone) (slotkeeper_bookings_at_risk{starts="within_a_week"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Bookings in {{ $labels.zone }} that are running or start within a week lack room.
          runbook: docs/runbook.md#slotkeeperbookingatrisk

      - alert: SlotkeeperBookingMemberStays
        expr: max by (namespace, job, zone) (slotkeeper_booking_members{state="overstaying"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Members of bookings in {{ $labels.zone }} are still there after their end and the turnover.
          runbook: docs/runbook.md#slotkeeperbookingmemberstays

      - alert: SlotkeeperBookingEndingsPaused
        expr: max by (namespace, job) (slotkeeper_booking_endings_paused) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No member of a booking is ended until an operator resumes that.
          runbook: docs/runbook.md#slotkeeperbookingendingspaused

      - alert: SlotkeeperZoneExposed
        expr: max by (namespace, job, zone) (slotkeeper_failover_exposed_hosts) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Zone {{ $labels.zone }} has failover, but would not bear the loss of some host.
          runbook: docs/runbook.md#slotkeeperzoneexposed

      - alert: SlotkeeperCommittedBootRefused
        expr: sum by (namespace, job) (increase(slotkeeper_refusals_total{mode="enforced",class="no_slot_fits"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A boot within a commitment was refused because no slot fitted.
          runbook: docs/runbook.md#slotkeepercommittedbootrefused

      - alert: SlotkeeperSlotsNotOffered
        expr: sum by (namespace, job) (increase(slotkeeper_refusals_total{mode="enforced",class="slot_not_offered"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A boot within a commitment was refused because Nova did not offer the hosts of its slots.
          runbook: docs/runbook.md#slotkeeperslotsnotoffered

      - alert: SlotkeeperSlotHostFailedBoot
        expr: sum by (namespace, job) (increase(slotkeeper_failed_boots_total{cause=~"host_unfit|server_limit"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A boot within a commitment failed because Nova could not use the host of its slot.
          runbook: docs/runbook.md#slotkeeperslothostfailedboot

      # A tenant can cause unexplained and server_group at will, so they raise no alert.
      - alert: SlotkeeperCommittedBootFailed
        expr: |-
          sum by (namespace, job, cause) (
            increase(slotkeeper_failed_boots_total{cause!~"host_unfit|server_limit|unexplained|server_group"}[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: A boot within a commitment found no host, with the cause {{ $labels.cause }}.
          runbook: docs/runbook.md#slotkeepercommittedbootfailed

      - alert: SlotkeeperSlotsDisplaced
        expr: sum by (namespace, job) (increase(slotkeeper_slots_displaced_total[30m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Slots keep losing their room to servers that got past the hook.
          runbook: docs/runbook.md#slotkeeperslotsdisplaced

      - alert: SlotkeeperZoneNearlyFull
        expr: |-
          max by (namespace, job, zone) (slotkeeper_zone_free_memory_bytes)
            < 0.02 * max by (namespace, job, zone) (slotkeeper_zone_capacity_memory_bytes)
          and on (namespace, job, zone) slotkeeper_zone_slots_memory_bytes > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.zone }} has little room to replace slots if a host fails.'
          runbook: docs/runbook.md#slotkeeperzonenearlyfull

      - alert: SlotkeeperShadowMode
        expr: |-
          max by (namespace, job, zone) (slotkeeper_zone_shadow) == 1
          and on (namespace, job, zone) slotkeeper_pools > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Commitments in {{ $labels.zone }} are not enforced.
          runbook: docs/runbook.md#slotkeepershadowmode

  - name: slotkeeper-hook
    rules:
      - alert: SlotkeeperHookErrors
        expr: |-
          sum by (namespace, job) (increase(slotkeeper_hook_requests_total{code!="200"}[5m]))
            > 0.05 * sum by (namespace, job) (increase(slotkeeper_hook_requests_total[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of Nova's calls get an error.
          runbook: docs/runbook.md#slotkeeperhookerrors

      - alert: SlotkeeperHookSlow
        expr: histogram_quantile(0.99, sum by (namespace, job, le) (rate(slotkeeper_hook_duration_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The slowest 1% of Nova's calls take more than 2.5 s.
          runbook: docs/runbook.md#slotkeeperhookslow

      - alert: SlotkeeperNovaSilent
        expr: |-
          sum by (namespace, job) (increase(slotkeeper_hook_requests_total[6h])) == 0
          and on (namespace, job) slotkeeper_pools > 0
          and on (namespace, job) slotkeeper_ready offset 6h == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nova has not called for six hours.
          runbook: docs/runbook.md#slotkeepernovasilent

      - alert: SlotkeeperHoldsCollected
        expr: |-
          sum by (namespace, job) (increase(slotkeeper_holds_ended_total{fate="collected"}[15m]))
            > 5 + 0.25 * sum by (namespace, job) (increase(slotkeeper_holds_taken_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Many holds end without a server.
          runbook: docs/runbook.md#slotkeeperholdscollected

      - alert: SlotkeeperUpstreamFailing
        expr: sum by (namespace, job) (increase(slotkeeper_upstream_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The upstream scheduler gives no valid answers.
          runbook: docs/runbook.md#slotkeeperupstreamfailing

  - name: slotkeeper-service
    rules:
      - alert: SlotkeeperDown
        expr: |-
          max by (namespace, job) (up{job=~".*slotkeeper.*"} or slotkeeper_ready)
          unless on (namespace, job) slotkeeper_ready == 1
          or absent(up{job=~".*slotkeeper.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready to answer Nova.
          runbook: docs/runbook.md#slotkeeperdown

      - alert: SlotkeeperReplicaDown
        expr: max by (namespace, job, instance) (up{job=~".*slotkeeper.*"} == 0 or slotkeeper_ready == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.instance }} is down or not ready.
          runbook: docs/runbook.md#slotkeeperreplicadown

      - alert: SlotkeeperNoLeader
        expr: |-
          max by (namespace, job) (slotkeeper_leader) == 0
          and max by (namespace, job) (slotkeeper_redis_online) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica runs the loops.
          runbook: docs/runbook.md#slotkeepernoleader

      - alert: SlotkeeperRedisOffline
        expr: slotkeeper_redis_online == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Replica {{ $labels.instance }} decides without Redis.
          runbook: docs/runbook.md#slotkeeperredisoffline

      - alert: SlotkeeperRedisSlow
        expr: histogram_quantile(0.99, sum by (namespace, job, le) (rate(slotkeeper_redis_call_duration_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The slowest 1% of calls to Redis take more than 100 ms.
          runbook: docs/runbook.md#slotkeeperredisslow

      - alert: SlotkeeperAnswersGuarded
        expr: sum by (namespace, job, instance) (increase(slotkeeper_guarded_decisions_total{guard!="divided"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replica {{ $labels.instance }} withholds free room, because it is unsure of it.
          runbook: docs/runbook.md#slotkeeperanswersguarded

      - alert: SlotkeeperDataDirUnwritable
        expr: slotkeeper_warnings{kind="data_dir_unwritable"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Replica {{ $labels.instance }} cannot write to its data directory.
          runbook: docs/runbook.md#slotkeeperdatadirunwritable

      - alert: SlotkeeperSettingsDiffer
        expr: max by (namespace, job) (slotkeeper_warnings{kind="settings_differ"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Replicas decide by different settings.
          runbook: docs/runbook.md#slotkeepersettingsdiffer

      - alert: SlotkeeperHistoryLost
        expr: sum by (namespace, job) (increase(slotkeeper_history_lost_total[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: Some decisions cannot be explained later.
          runbook: docs/runbook.md#slotkeeperhistorylost

      - alert: SlotkeeperSourceStale
        expr: min by (namespace, job, source) (slotkeeper_source_age_seconds{source!="limes"}) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'The source "{{ $labels.source }}" has not been read for more than five minutes.'
          runbook: docs/runbook.md#slotkeepersourcestale

      - alert: SlotkeeperJobFailing
        expr: |-
          sum by (namespace, job, name) (increase(slotkeeper_job_failures_total[10m])) > 0
          or max by (namespace, job, name) (slotkeeper_job_failing_targets) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The job "{{ $labels.name }}", or one of its targets, keeps failing.'
          runbook: docs/runbook.md#slotkeeperjobfailing

      - alert: SlotkeeperLimesSyncStale
        expr: min by (namespace, job) (slotkeeper_source_age_seconds{source="limes"}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Commitments have not been compared with Limes for an hour.
          runbook: docs/runbook.md#slotkeeperlimessyncstale

      - alert: SlotkeeperLimesRemovalsHeld
        expr: max by (namespace, job) (slotkeeper_limes_sync_held_removals) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} commitments are missing from Limes and wait for consent to be removed.'
          runbook: docs/runbook.md#slotkeeperlimesremovalsheld

      - alert: SlotkeeperLiquidChangeRefused
        expr: max by (namespace, job) (slotkeeper_liquid_refused_resources) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} resources are declared to Limes otherwise than the configuration and flavors say.'
          runbook: docs/runbook.md#slotkeeperliquidchangerefused

      - alert: SlotkeeperLedgerDiffers
        expr: max by (namespace, job, kind) (slotkeeper_audit_differences) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The audit keeps finding differences of kind "{{ $labels.kind }}".'
          runbook: docs/runbook.md#slotkeeperledgerdiffers

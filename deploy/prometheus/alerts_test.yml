# Run with: promtool test rules alerts_test.yml
# Each test looks before its alert is due, and when it is.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: SlotkeeperCommitmentShort, memory or cores; two replicas give one alert
    interval: 1m
    input_series:
      - {series: 'slotkeeper_short_memory_bytes{job="slotkeeper",instance="a",group="2101",zone="az-a"}', values: 0x9 1024x30}
      - {series: 'slotkeeper_short_memory_bytes{job="slotkeeper",instance="b",group="2101",zone="az-a"}', values: 0x9 1024x30}
      - {series: 'slotkeeper_short_cores{job="slotkeeper",instance="a",group="2101",zone="az-b"}', values: 0x9 8x30}
    alert_rule_test:
      - {alertname: SlotkeeperCommitmentShort, eval_time: 14m}
      - alertname: SlotkeeperCommitmentShort
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper, group: "2101", zone: az-a}
            exp_annotations:
              summary: Commitments of group 2101 in az-a lack room.
              runbook: docs/runbook.md#slotkeepercommitmentshort
          - exp_labels: {severity: critical, job: slotkeeper, group: "2101", zone: az-b}
            exp_annotations:
              summary: Commitments of group 2101 in az-b lack room.
              runbook: docs/runbook.md#slotkeepercommitmentshort

  - name: SlotkeeperCommitmentStartsAtRisk, not while the zone is full only briefly
    interval: 1m
    input_series:
      - {series: 'slotkeeper_commitments_starting_at_risk{job="slotkeeper",instance="a",group="2101",zone="az-a"}', values: 1x29 0x9 1x90}
    alert_rule_test:
      - {alertname: SlotkeeperCommitmentStartsAtRisk, eval_time: 99m}
      - alertname: SlotkeeperCommitmentStartsAtRisk
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, group: "2101", zone: az-a}
            exp_annotations:
              summary: Commitments of group 2101 in az-a start within a week and would not fit today.
              runbook: docs/runbook.md#slotkeepercommitmentstartsatrisk

  - name: SlotkeeperBookingAtRisk, once the start is near
    interval: 1m
    input_series:
      - {series: 'slotkeeper_bookings_at_risk{job="slotkeeper",instance="a",zone="az-a",starts="later"}', values: 1x9 0x30}
      - {series: 'slotkeeper_bookings_at_risk{job="slotkeeper",instance="a",zone="az-a",starts="within_a_week"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: SlotkeeperBookingAtRisk, eval_time: 14m}
      - alertname: SlotkeeperBookingAtRisk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper, zone: az-a}
            exp_annotations:
              summary: Bookings in az-a that are running or start within a week lack room.
              runbook: docs/runbook.md#slotkeeperbookingatrisk

  - name: SlotkeeperBookingMemberStays, not during the turnover
    interval: 1m
    input_series:
      - {series: 'slotkeeper_booking_members{job="slotkeeper",instance="a",zone="az-a",state="due"}', values: 1x9 0x30}
      - {series: 'slotkeeper_booking_members{job="slotkeeper",instance="a",zone="az-a",state="overstaying"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: SlotkeeperBookingMemberStays, eval_time: 10m}
      - alertname: SlotkeeperBookingMemberStays
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper, zone: az-a}
            exp_annotations:
              summary: Members of bookings in az-a are still there after their end and the turnover.
              runbook: docs/runbook.md#slotkeeperbookingmemberstays

  - name: SlotkeeperBookingEndingsPaused, after five minutes
    interval: 1m
    input_series:
      - {series: 'slotkeeper_booking_endings_paused{job="slotkeeper",instance="a"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: SlotkeeperBookingEndingsPaused, eval_time: 14m}
      - alertname: SlotkeeperBookingEndingsPaused
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: No member of a booking is ended until an operator resumes that.
              runbook: docs/runbook.md#slotkeeperbookingendingspaused

  - name: SlotkeeperCommitmentScattered, after half an hour
    interval: 1m
    input_series:
      - {series: 'slotkeeper_scattered_memory_bytes{job="slotkeeper",instance="a",group="2101",zone="az-a"}', values: 0x9 1024x40}
      - {series: 'slotkeeper_scattered_memory_bytes{job="slotkeeper",instance="b",group="2101",zone="az-a"}', values: 0x9 1024x40}
    alert_rule_test:
      - {alertname: SlotkeeperCommitmentScattered, eval_time: 39m}
      - alertname: SlotkeeperCommitmentScattered
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, group: "2101", zone: az-a}
            exp_annotations:
              summary: Commitments of group 2101 in az-a are not reserved in their proper pieces.
              runbook: docs/runbook.md#slotkeepercommitmentscattered

  - name: SlotkeeperZoneExposed, after half an hour
    interval: 1m
    input_series:
      - {series: 'slotkeeper_failover_exposed_hosts{job="slotkeeper",instance="a",zone="az-a"}', values: 0x9 2x40}
      - {series: 'slotkeeper_failover_exposed_hosts{job="slotkeeper",instance="a",zone="az-b"}', values: 0x50}
    alert_rule_test:
      - {alertname: SlotkeeperZoneExposed, eval_time: 39m}
      - alertname: SlotkeeperZoneExposed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, zone: az-a}
            exp_annotations:
              summary: Zone az-a has failover, but would not bear the loss of some host.
              runbook: docs/runbook.md#slotkeeperzoneexposed

  - name: failed boots page only on evidence against a host, and a tenant's own raise nothing
    interval: 1m
    input_series:
      - {series: 'slotkeeper_failed_boots_total{job="slotkeeper",instance="a",cause="unexplained"}', values: 0+1x40}
      - {series: 'slotkeeper_failed_boots_total{job="slotkeeper",instance="a",cause="server_group"}', values: 0+1x40}
      - {series: 'slotkeeper_failed_boots_total{job="slotkeeper",instance="a",cause="pool_short"}', values: 0x9 1x30}
      - {series: 'slotkeeper_failed_boots_total{job="slotkeeper",instance="a",cause="host_unfit"}', values: 0x24 1x15}
    alert_rule_test:
      - {alertname: SlotkeeperCommittedBootFailed, eval_time: 9m}
      - alertname: SlotkeeperCommittedBootFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, cause: pool_short}
            exp_annotations:
              summary: A boot within a commitment found no host, with the cause pool_short.
              runbook: docs/runbook.md#slotkeepercommittedbootfailed
      - {alertname: SlotkeeperSlotHostFailedBoot, eval_time: 10m}
      - {alertname: SlotkeeperCommittedBootFailed, eval_time: 25m}
      - alertname: SlotkeeperSlotHostFailedBoot
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper}
            exp_annotations:
              summary: A boot within a commitment failed because Nova could not use the host of its slot.
              runbook: docs/runbook.md#slotkeeperslothostfailedboot

  - name: SlotkeeperCommittedBootRefused, not for shadow mode or the expected classes
    interval: 1m
    input_series:
      - {series: 'slotkeeper_refusals_total{job="slotkeeper",instance="a",mode="enforced",class="no_slot_fits"}', values: 0x19 1x10}
      - {series: 'slotkeeper_refusals_total{job="slotkeeper",instance="a",mode="shadow",class="no_slot_fits"}', values: 0+1x30}
      - {series: 'slotkeeper_refusals_total{job="slotkeeper",instance="a",mode="enforced",class="no_commitment"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: SlotkeeperCommittedBootRefused, eval_time: 19m}
      - alertname: SlotkeeperCommittedBootRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper}
            exp_annotations:
              summary: A boot within a commitment was refused because no slot fitted.
              runbook: docs/runbook.md#slotkeepercommittedbootrefused

  - name: SlotkeeperSlotsNotOffered, on the first refusal
    interval: 1m
    input_series:
      - {series: 'slotkeeper_refusals_total{job="slotkeeper",instance="a",mode="enforced",class="slot_not_offered"}', values: 0x19 1x10}
      - {series: 'slotkeeper_refusals_total{job="slotkeeper",instance="a",mode="enforced",class="commitment_used_up"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: SlotkeeperSlotsNotOffered, eval_time: 19m}
      - alertname: SlotkeeperSlotsNotOffered
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: A boot within a commitment was refused because Nova did not offer the hosts of its slots.
              runbook: docs/runbook.md#slotkeeperslotsnotoffered

  - name: SlotkeeperSlotsDisplaced, not for a few
    interval: 1m
    input_series:
      - {series: 'slotkeeper_slots_displaced_total{job="slotkeeper",instance="a"}', values: 0x9 3x9 20x10}
    alert_rule_test:
      - {alertname: SlotkeeperSlotsDisplaced, eval_time: 19m}
      - alertname: SlotkeeperSlotsDisplaced
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: Slots keep losing their room to servers that got past the hook.
              runbook: docs/runbook.md#slotkeeperslotsdisplaced

  - name: SlotkeeperZoneNearlyFull, only where there are slots
    interval: 1m
    input_series:
      - {series: 'slotkeeper_zone_free_memory_bytes{job="slotkeeper",instance="a",zone="az-a"}', values: 50x9 15x40}
      - {series: 'slotkeeper_zone_free_memory_bytes{job="slotkeeper",instance="b",zone="az-a"}', values: 50x9 15x40}
      - {series: 'slotkeeper_zone_capacity_memory_bytes{job="slotkeeper",instance="a",zone="az-a"}', values: 1000x50}
      - {series: 'slotkeeper_zone_capacity_memory_bytes{job="slotkeeper",instance="b",zone="az-a"}', values: 1000x50}
      - {series: 'slotkeeper_zone_slots_memory_bytes{job="slotkeeper",instance="a",zone="az-a"}', values: 100x50}
      - {series: 'slotkeeper_zone_free_memory_bytes{job="slotkeeper",instance="a",zone="az-b"}', values: 0x50}
      - {series: 'slotkeeper_zone_capacity_memory_bytes{job="slotkeeper",instance="a",zone="az-b"}', values: 1000x50}
      - {series: 'slotkeeper_zone_slots_memory_bytes{job="slotkeeper",instance="a",zone="az-b"}', values: 0x50}
    alert_rule_test:
      - {alertname: SlotkeeperZoneNearlyFull, eval_time: 39m}
      - alertname: SlotkeeperZoneNearlyFull
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, zone: az-a}
            exp_annotations:
              summary: az-a has little room to replace slots if a host fails.
              runbook: docs/runbook.md#slotkeeperzonenearlyfull

  - name: SlotkeeperShadowMode, only where there are commitments
    interval: 1m
    input_series:
      - {series: 'slotkeeper_zone_shadow{job="slotkeeper",instance="a",zone="az-a"}', values: 1x70}
      - {series: 'slotkeeper_zone_shadow{job="slotkeeper",instance="a",zone="az-b"}', values: 1x70}
      - {series: 'slotkeeper_pools{job="slotkeeper",instance="a",group="2101",zone="az-a"}', values: 2x70}
    alert_rule_test:
      - {alertname: SlotkeeperShadowMode, eval_time: 59m}
      - alertname: SlotkeeperShadowMode
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, job: slotkeeper, zone: az-a}
            exp_annotations:
              summary: Commitments in az-a are not enforced.
              runbook: docs/runbook.md#slotkeepershadowmode

  - name: SlotkeeperHookErrors, not for a small share
    interval: 1m
    input_series:
      - {series: 'slotkeeper_hook_requests_total{job="slotkeeper",instance="a",code="200"}', values: 0+100x40}
      - {series: 'slotkeeper_hook_requests_total{job="slotkeeper",instance="a",code="401"}', values: 0+1x19 119+100x20}
    alert_rule_test:
      - {alertname: SlotkeeperHookErrors, eval_time: 24m}
      - alertname: SlotkeeperHookErrors
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper}
            exp_annotations:
              summary: More than 5% of Nova's calls get an error.
              runbook: docs/runbook.md#slotkeeperhookerrors

  - name: SlotkeeperHookSlow, when calls turn slow
    interval: 1m
    input_series:
      - {series: 'slotkeeper_hook_duration_seconds_bucket{job="slotkeeper",instance="a",le="2.5"}', values: 0+100x9 900x30}
      - {series: 'slotkeeper_hook_duration_seconds_bucket{job="slotkeeper",instance="a",le="5"}', values: 0+100x40}
      - {series: 'slotkeeper_hook_duration_seconds_bucket{job="slotkeeper",instance="a",le="+Inf"}', values: 0+100x40}
    alert_rule_test:
      - {alertname: SlotkeeperHookSlow, eval_time: 19m}
      - alertname: SlotkeeperHookSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: The slowest 1% of Nova's calls take more than 2.5 s.
              runbook: docs/runbook.md#slotkeeperhookslow

  - name: SlotkeeperNovaSilent, not in the first hours of a deployment
    interval: 1m
    input_series:
      - {series: 'slotkeeper_hook_requests_total{job="slotkeeper",instance="a",code="200"}', values: 0x400}
      - {series: 'slotkeeper_pools{job="slotkeeper",instance="a",group="2101",zone="az-a"}', values: 1x400}
      - {series: 'slotkeeper_ready{job="slotkeeper",instance="a"}', values: 1x400}
    alert_rule_test:
      - {alertname: SlotkeeperNovaSilent, eval_time: 374m}
      - alertname: SlotkeeperNovaSilent
        eval_time: 375m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: Nova has not called for six hours.
              runbook: docs/runbook.md#slotkeepernovasilent

  - name: SlotkeeperHoldsCollected, not for a small share
    interval: 1m
    input_series:
      - {series: 'slotkeeper_holds_taken_total{job="slotkeeper",instance="a"}', values: 0+10x70}
      - {series: 'slotkeeper_holds_ended_total{job="slotkeeper",instance="a",fate="collected"}', values: 0+1x29 39+10x40}
    alert_rule_test:
      - {alertname: SlotkeeperHoldsCollected, eval_time: 40m}
      - alertname: SlotkeeperHoldsCollected
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: Many holds end without a server.
              runbook: docs/runbook.md#slotkeeperholdscollected

  - name: SlotkeeperUpstreamFailing, not for one failure
    interval: 1m
    input_series:
      - {series: 'slotkeeper_upstream_failures_total{job="slotkeeper",instance="a"}', values: 0 1x18 2+1x20}
    alert_rule_test:
      - {alertname: SlotkeeperUpstreamFailing, eval_time: 29m}
      - alertname: SlotkeeperUpstreamFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: The upstream scheduler gives no valid answers.
              runbook: docs/runbook.md#slotkeeperupstreamfailing

  - name: SlotkeeperDown, when the last replica goes
    interval: 1m
    input_series:
      - {series: 'up{job="slotkeeper",instance="a"}', values: 1x4 0x20}
      - {series: 'slotkeeper_ready{job="slotkeeper",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="slotkeeper",instance="b"}', values: 1x25}
      - {series: 'slotkeeper_ready{job="slotkeeper",instance="b"}', values: 1x9 0x15}
    alert_rule_test:
      - {alertname: SlotkeeperDown, eval_time: 11m}
      - alertname: SlotkeeperDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper}
            exp_annotations:
              summary: No replica is ready to answer Nova.
              runbook: docs/runbook.md#slotkeeperdown

  - name: SlotkeeperReplicaDown, for each replica
    interval: 1m
    input_series:
      - {series: 'up{job="slotkeeper",instance="a"}', values: 1x4 0x20}
      - {series: 'up{job="slotkeeper",instance="b"}', values: 1x25}
      - {series: 'slotkeeper_ready{job="slotkeeper",instance="b"}', values: 1x4 0x20}
      - {series: 'up{job="slotkeeper",instance="c"}', values: 1x25}
      - {series: 'slotkeeper_ready{job="slotkeeper",instance="c"}', values: 1x25}
    alert_rule_test:
      - {alertname: SlotkeeperReplicaDown, eval_time: 14m}
      - alertname: SlotkeeperReplicaDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, instance: a}
            exp_annotations:
              summary: Replica a is down or not ready.
              runbook: docs/runbook.md#slotkeeperreplicadown
          - exp_labels: {severity: warning, job: slotkeeper, instance: b}
            exp_annotations:
              summary: Replica b is down or not ready.
              runbook: docs/runbook.md#slotkeeperreplicadown

  - name: SlotkeeperNoLeader, not for a takeover, nor without Redis
    interval: 1m
    input_series:
      - {series: 'slotkeeper_leader{job="slotkeeper",instance="a"}', values: 1x4 0x30}
      - {series: 'slotkeeper_leader{job="slotkeeper",instance="b"}', values: 0x5 1x3 0x25}
      - {series: 'slotkeeper_redis_online{job="slotkeeper",instance="a"}', values: 1x9 0x9 1x15}
      - {series: 'slotkeeper_redis_online{job="slotkeeper",instance="b"}', values: 1x9 0x9 1x15}
    alert_rule_test:
      - {alertname: SlotkeeperNoLeader, eval_time: 21m}
      - alertname: SlotkeeperNoLeader
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper}
            exp_annotations:
              summary: No replica runs the loops.
              runbook: docs/runbook.md#slotkeepernoleader

  - name: SlotkeeperRedisOffline, not for a failover
    interval: 1m
    input_series:
      - {series: 'slotkeeper_redis_online{job="slotkeeper",instance="a"}', values: 1 0 1x7 0x10}
      - {series: 'slotkeeper_redis_online{job="slotkeeper",instance="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: SlotkeeperRedisOffline, eval_time: 11m}
      - alertname: SlotkeeperRedisOffline
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper, instance: a}
            exp_annotations:
              summary: Replica a decides without Redis.
              runbook: docs/runbook.md#slotkeeperredisoffline

  - name: SlotkeeperRedisSlow, when calls turn slow
    interval: 1m
    input_series:
      - {series: 'slotkeeper_redis_call_duration_seconds_bucket{job="slotkeeper",instance="a",le="0.1"}', values: 0+100x9 900x30}
      - {series: 'slotkeeper_redis_call_duration_seconds_bucket{job="slotkeeper",instance="a",le="0.25"}', values: 0+100x40}
      - {series: 'slotkeeper_redis_call_duration_seconds_bucket{job="slotkeeper",instance="a",le="+Inf"}', values: 0+100x40}
    alert_rule_test:
      - {alertname: SlotkeeperRedisSlow, eval_time: 19m}
      - alertname: SlotkeeperRedisSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: The slowest 1% of calls to Redis take more than 100 ms.
              runbook: docs/runbook.md#slotkeeperredisslow

  - name: SlotkeeperAnswersGuarded, but not after a mere start
    interval: 1m
    input_series:
      - {series: 'slotkeeper_guarded_decisions_total{job="slotkeeper",instance="a",guard="stale"}', values: 0 9x18 10+1x20}
    alert_rule_test:
      - {alertname: SlotkeeperAnswersGuarded, eval_time: 7m}
      - alertname: SlotkeeperAnswersGuarded
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, instance: a}
            exp_annotations:
              summary: Replica a withholds free room, because it is unsure of it.
              runbook: docs/runbook.md#slotkeeperanswersguarded

  - name: SlotkeeperDataDirUnwritable, after two minutes
    interval: 1m
    input_series:
      - {series: 'slotkeeper_warnings{job="slotkeeper",instance="a",kind="data_dir_unwritable"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: SlotkeeperDataDirUnwritable, eval_time: 11m}
      - alertname: SlotkeeperDataDirUnwritable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper, instance: a, kind: data_dir_unwritable}
            exp_annotations:
              summary: Replica a cannot write to its data directory.
              runbook: docs/runbook.md#slotkeeperdatadirunwritable

  - name: SlotkeeperSettingsDiffer, once a rollout should be over
    interval: 1m
    input_series:
      - {series: 'slotkeeper_warnings{job="slotkeeper",instance="a",kind="settings_differ"}', values: 1x40}
    alert_rule_test:
      - {alertname: SlotkeeperSettingsDiffer, eval_time: 29m}
      - alertname: SlotkeeperSettingsDiffer
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: Replicas decide by different settings.
              runbook: docs/runbook.md#slotkeepersettingsdiffer

  - name: SlotkeeperHistoryLost, on the first loss
    interval: 1m
    input_series:
      - {series: 'slotkeeper_history_lost_total{job="slotkeeper",instance="a"}', values: 0x19 7x10}
    alert_rule_test:
      - {alertname: SlotkeeperHistoryLost, eval_time: 19m}
      - alertname: SlotkeeperHistoryLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, job: slotkeeper}
            exp_annotations:
              summary: Some decisions cannot be explained later.
              runbook: docs/runbook.md#slotkeeperhistorylost

  - name: SlotkeeperSourceStale, by the freshest replica
    interval: 1m
    input_series:
      - {series: 'slotkeeper_source_age_seconds{job="slotkeeper",instance="a",source="servers"}', values: 0+60x20}
      - {series: 'slotkeeper_source_age_seconds{job="slotkeeper",instance="a",source="hosts"}', values: 900x20}
      - {series: 'slotkeeper_source_age_seconds{job="slotkeeper",instance="b",source="hosts"}', values: 2x20}
      - {series: 'slotkeeper_source_age_seconds{job="slotkeeper",instance="a",source="limes"}', values: 900x20}
    alert_rule_test:
      - {alertname: SlotkeeperSourceStale, eval_time: 10m}
      - alertname: SlotkeeperSourceStale
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: slotkeeper, source: servers}
            exp_annotations:
              summary: 'The source "servers" has not been read for more than five minutes.'
              runbook: docs/runbook.md#slotkeepersourcestale

  - name: SlotkeeperJobFailing, not for one failure
    interval: 1m
    input_series:
      - {series: 'slotkeeper_job_failures_total{job="slotkeeper",instance="a",name="hosts"}', values: 0 1x40}
      - {series: 'slotkeeper_job_failures_total{job="slotkeeper",instance="a",name="data-dir"}', values: 0x9 1+1x30}
      - {series: 'slotkeeper_job_failing_targets{job="slotkeeper",instance="a",name="allocations"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: SlotkeeperJobFailing, eval_time: 24m}
      - alertname: SlotkeeperJobFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, name: data-dir}
            exp_annotations:
              summary: 'The job "data-dir", or one of its targets, keeps failing.'
              runbook: docs/runbook.md#slotkeeperjobfailing
          - exp_labels: {severity: warning, job: slotkeeper, name: allocations}
            exp_annotations:
              summary: 'The job "allocations", or one of its targets, keeps failing.'
              runbook: docs/runbook.md#slotkeeperjobfailing

  - name: SlotkeeperLimesSyncStale, after an hour
    interval: 1m
    input_series:
      - {series: 'slotkeeper_source_age_seconds{job="slotkeeper",instance="a",source="limes"}', values: 0+60x70}
      - {series: 'slotkeeper_source_age_seconds{job="slotkeeper",instance="b",source="limes"}', values: 0+60x70}
    alert_rule_test:
      - {alertname: SlotkeeperLimesSyncStale, eval_time: 65m}
      - alertname: SlotkeeperLimesSyncStale
        eval_time: 66m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: Commitments have not been compared with Limes for an hour.
              runbook: docs/runbook.md#slotkeeperlimessyncstale

  - name: SlotkeeperLimesRemovalsHeld, two replicas do not double the number
    interval: 1m
    input_series:
      - {series: 'slotkeeper_limes_sync_held_removals{job="slotkeeper",instance="a"}', values: 0x9 12x10}
      - {series: 'slotkeeper_limes_sync_held_removals{job="slotkeeper",instance="b"}', values: 0x9 12x10}
    alert_rule_test:
      - {alertname: SlotkeeperLimesRemovalsHeld, eval_time: 14m}
      - alertname: SlotkeeperLimesRemovalsHeld
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: 12 commitments are missing from Limes and wait for consent to be removed.
              runbook: docs/runbook.md#slotkeeperlimesremovalsheld

  - name: SlotkeeperLiquidChangeRefused, as the leader sees it
    interval: 1m
    input_series:
      - {series: 'slotkeeper_liquid_refused_resources{job="slotkeeper",instance="a"}', values: 0x9 2x10}
      - {series: 'slotkeeper_liquid_refused_resources{job="slotkeeper",instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: SlotkeeperLiquidChangeRefused, eval_time: 14m}
      - alertname: SlotkeeperLiquidChangeRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper}
            exp_annotations:
              summary: 2 resources are declared to Limes otherwise than the configuration and flavors say.
              runbook: docs/runbook.md#slotkeeperliquidchangerefused

  - name: SlotkeeperLedgerDiffers, not for one run
    interval: 1m
    input_series:
      - {series: 'slotkeeper_audit_differences{job="slotkeeper",instance="a",kind="store"}', values: 0 1 1 0x6 2x20}
    alert_rule_test:
      - {alertname: SlotkeeperLedgerDiffers, eval_time: 19m}
      - alertname: SlotkeeperLedgerDiffers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: slotkeeper, kind: store}
            exp_annotations:
              summary: 'The audit keeps finding differences of kind "store".'
              runbook: docs/runbook.md#slotkeeperledgerdiffers

  - name: SlotkeeperDown, when there is no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="other",instance="a"}', values: 1x10}
    alert_rule_test:
      - alertname: SlotkeeperDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica is ready to answer Nova.
              runbook: docs/runbook.md#slotkeeperdown

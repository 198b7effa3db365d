openapi: 3.0.3
info:
  title: Slotkeeper
  version: "1"
  license: {name: Apache-2.0}
  description: >-
    Slotkeeper keeps the capacity that OpenStack projects have committed to. RAM is in MiB
    and times are RFC 3339. Errors under /api/v1 are RFC 9457 problem documents. Unknown
    fields in a body are ignored; unknown query parameters are refused. Each operation's
    x-access says who may call it: admin, reader (sees everything), project (any reader or
    member of a project, who sees that project alone), member (an admin, or a member of a
    project acting for it), liquid-read, liquid-write, hook or open.
security:
  - token: []
  - session: []
tags:
  - {name: overview}
  - {name: commitments, description: "Contracts for capacity. Those of Limes are read-only here."}
  - {name: capacity, description: "Pools, slots, hosts and what-if questions."}
  - {name: bookings, description: "Capacity by date."}
  - {name: scheduling, description: "What Nova asked, what it was told, and what came of it."}
  - {name: accounts, description: "What was committed and used over time."}
  - {name: operations}
  - {name: session, description: "The console's login."}
  - {name: nova, description: "The call that Nova's scheduler makes."}
  - {name: liquid, description: "The calls that Limes makes. Errors are plain text, and each answer has an X-Request-ID."}
  - {name: probes}

paths:
  /api/v1/status:
    get:
      operationId: getStatus
      tags: [overview]
      x-access: reader
      summary: Show the service on one screen
      description: Answers also while the service is not ready or the store is down.
      responses:
        "200": {description: The overview., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/commitments:
    get:
      operationId: listCommitments
      tags: [commitments]
      x-access: project
      summary: List commitments
      description: Ordered by ID unless sort is given. Ended ones are left out unless state or ended asks for them.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ZoneFilter"
        - {name: source, in: query, schema: {$ref: "#/components/schemas/Source"}, x-go-type-skip-optional-pointer: false}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/CommitmentState"}, x-go-type-skip-optional-pointer: false}
        - {name: sort, in: query, schema: {$ref: "#/components/schemas/CommitmentOrder"}, x-go-type-skip-optional-pointer: false}
        - {name: descending, in: query, schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - {name: ended, in: query, description: Include ended commitments., schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/CommitmentList"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createCommitment
      tags: [commitments]
      x-access: admin
      summary: Create a local commitment
      description: >-
        The room is reserved before the answer. If it cannot be had, the answer is 409 with
        how much would fit. A commitment with a future start holds nothing until then and is
        not checked for room, unless it is guaranteed.
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewCommitment"}}}
      responses:
        "200": {description: "Nothing was written: a dry run, or the ID exists with these terms.", content: {application/json: {schema: {$ref: "#/components/schemas/Commitment"}}}}
        "201": {description: Created., content: {application/json: {schema: {$ref: "#/components/schemas/Commitment"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/commitments/{id}:
    parameters:
      - $ref: "#/components/parameters/IDParam"
    get:
      operationId: getCommitment
      tags: [commitments]
      x-access: project
      summary: Show a commitment
      responses:
        "200": {description: The commitment., content: {application/json: {schema: {$ref: "#/components/schemas/Commitment"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateCommitment
      tags: [commitments]
      x-access: admin
      summary: Resize a local commitment, or move its end
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CommitmentUpdate"}}}
      responses:
        "200": {description: The commitment with its new terms., content: {application/json: {schema: {$ref: "#/components/schemas/Commitment"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteCommitment
      tags: [commitments]
      x-access: admin
      summary: End a local commitment
      description: Its slots go and its servers stay. It remains on record as deleted. Safe to repeat.
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/commitment-batches:
    post:
      operationId: createCommitmentBatch
      tags: [commitments]
      x-access: admin
      summary: Create many local commitments, all or none
      description: An error names the item in index, counted from 0.
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CommitmentBatch"}}}
      responses:
        "200": {description: "The commitments, in the order given.", content: {application/json: {schema: {$ref: "#/components/schemas/CommitmentBatchResult"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: applyCommitments
      tags: [commitments]
      x-access: admin
      summary: Make the local commitments match a list, all or none
      description: >-
        Every item needs an id. Its commitment is created, or given the item's terms and labels, or ended
        if the item's end has passed. It is one change, so the room that one item gives up is there for
        another. An error names the item in index, counted from 0.
      parameters:
        - {name: prune, in: query, description: End the local commitments that are not in the list., schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CommitmentBatch"}}}
      responses:
        "200": {description: What has changed., content: {application/json: {schema: {$ref: "#/components/schemas/CommitmentDiff"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/pools:
    get:
      operationId: listPools
      tags: [capacity]
      x-access: project
      summary: List pools and their health
      description: Ordered by project, group and zone.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ZoneFilter"
        - {name: at_risk, in: query, description: Only pools that are not whole., schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/PoolList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/usage:
    get:
      operationId: listUsage
      tags: [capacity]
      x-access: project
      summary: List what each server of a project counts in its pool
      description: The project defaults to that of the token.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ZoneFilter"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/UsageList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/slots:
    get:
      operationId: listSlots
      tags: [capacity]
      x-access: reader
      summary: List slots
      description: Ordered by pool and host ID.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/ZoneFilter"
        - $ref: "#/components/parameters/HostFilter"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/SlotList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/hosts:
    get:
      operationId: listHosts
      tags: [capacity]
      x-access: reader
      summary: List hosts and how their capacity is taken
      description: Ordered by name.
      parameters:
        - $ref: "#/components/parameters/ZoneFilter"
        - {name: search, in: query, description: "Part of the name, node name or ID, in any letter case.", schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
        - {name: usable, in: query, schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - {name: cordoned, in: query, schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/HostList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/hosts/{host}:
    parameters:
      - $ref: "#/components/parameters/HostParam"
    get:
      operationId: getHost
      tags: [capacity]
      x-access: reader
      summary: Show a host with its allocations, slots and holds
      responses:
        "200": {description: The host., content: {application/json: {schema: {$ref: "#/components/schemas/HostDetail"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/hosts/{host}/cordon:
    parameters:
      - $ref: "#/components/parameters/HostParam"
    put:
      operationId: cordonHost
      tags: [capacity]
      x-access: admin
      summary: Keep slots off a host
      description: Its slots move away where there is room. Nova can still put servers there.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Cordon"}}}
      responses:
        "200": {description: The host., content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: uncordonHost
      tags: [capacity]
      x-access: admin
      summary: Let slots onto a host again
      responses:
        "200": {description: The host., content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/flavor-groups:
    get:
      operationId: listFlavorGroups
      tags: [capacity]
      x-access: project
      summary: List flavor groups
      description: A tenant gets only the flavors that its project may use.
      parameters:
        - $ref: "#/components/parameters/GroupFilter"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/FlavorGroupList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/fit:
    get:
      operationId: getFit
      tags: [capacity]
      x-access: project
      summary: Find the largest further commitment that a project could get
      description: >-
        Give group or flavor. Without a zone, every zone is answered. Without a project, the
        answer is for one that has no servers and no hosts set aside for it. A tenant always
        gets the answer for its own project.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/GroupFilter"
        - {name: flavor, in: query, description: A flavor's name or ID., schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/ZoneFilter"
        - {name: exact, in: query, description: For servers of just that flavor., schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - {name: max_per_host, in: query, description: Needs exact., schema: {type: integer, format: int64, minimum: 1, maximum: 1000000}, x-go-type-skip-optional-pointer: false}
        - {name: cores_per_gib, in: query, x-go-name: CoresPerGiB, description: "A cap, in place of the group's default.", schema: {type: number, format: double, minimum: 0.001, maximum: 1000}, x-go-type-skip-optional-pointer: false}
        - {name: disk_gb_per_gib, in: query, x-go-name: DiskGBPerGiB, description: "A cap, in place of the group's default.", schema: {type: number, format: double, minimum: 0, maximum: 100000}, x-go-type-skip-optional-pointer: false}
      responses:
        "200": {description: One item per zone., content: {application/json: {schema: {$ref: "#/components/schemas/FitList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/drain-preview:
    post:
      operationId: previewDrain
      tags: [capacity]
      x-access: reader
      summary: Find out what would happen if some hosts went
      description: >-
        Changes nothing. Servers are placed by size, zone and flavor; server groups and
        Nova's other filters are not known here.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DrainRequest"}}}
      responses:
        "200": {description: The preview., content: {application/json: {schema: {$ref: "#/components/schemas/DrainPreview"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/bookings:
    get:
      operationId: listBookings
      tags: [bookings]
      x-access: project
      summary: List bookings
      description: >-
        Ordered by their first start. Ended ones without members are left out unless state or ended asks for them.
        With since or until, only those that have an occurrence in that time.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/ZoneFilter"
        - {name: flavor, in: query, description: A flavor's name., schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/BookingState"}, x-go-type-skip-optional-pointer: false}
        - {name: ended, in: query, description: Include ended bookings., schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: "One page.", content: {application/json: {schema: {$ref: "#/components/schemas/BookingList"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createBooking
      tags: [bookings]
      x-access: member
      summary: Book servers of one flavor for a time
      description: >-
        All occurrences get their room before the answer, or the answer is 409 with the clash or the limit.
        Only admins may book, unless the setting bookings.self_service is on.
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewBooking"}}}
      responses:
        "200": {description: "A dry run. Its ID names nothing.", content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}}
        "201": {description: "Created.", content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/bookings/{id}:
    parameters:
      - $ref: "#/components/parameters/IDParam"
    get:
      operationId: getBooking
      tags: [bookings]
      x-access: project
      summary: Show a booking with its members
      responses:
        "200": {description: "The booking.", content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateBooking
      tags: [bookings]
      x-access: member
      summary: Extend, shorten or resize a booking
      description: >-
        A change that takes booked time from members is 409 without end_servers.
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/BookingUpdate"}}}
      responses:
        "200": {description: "The booking with its new terms.", content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelBooking
      tags: [bookings]
      x-access: member
      summary: Cancel a booking
      description: >-
        The running occurrence ends now. If it has members, the answer is 409 without end_servers. Safe to repeat.
      parameters:
        - {name: end_servers, in: query, description: "Apply the booking's on_end to its members now.", schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/bookings/{id}/end-servers:
    parameters:
      - $ref: "#/components/parameters/IDParam"
    post:
      operationId: endBookingServers
      tags: [bookings]
      x-access: admin
      summary: Approve ending the members that wait for an operator
      description: >-
        It applies only to members whose time is up, and is 409 if there are none.
      responses:
        "200": {description: "The booking.", content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/booking-pause:
    put:
      operationId: pauseBookingEndings
      tags: [bookings]
      x-access: admin
      summary: Stop ending the members of bookings
      responses:
        "204": {description: No member is ended from now on.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: resumeBookingEndings
      tags: [bookings]
      x-access: admin
      summary: Resume ending the members of bookings
      responses:
        "204": {description: The pause is lifted.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/booking-options:
    get:
      operationId: getBookingOptions
      tags: [bookings]
      x-access: project
      summary: Show what the caller can book, and under which rules
      responses:
        "200": {description: "The options.", content: {application/json: {schema: {$ref: "#/components/schemas/BookingOptions"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/availability:
    get:
      operationId: getAvailability
      tags: [bookings]
      x-access: project
      summary: Find the earliest windows for a booking
      description: >-
        Without a zone, every zone is searched. The limits of self-service are not applied.
      parameters:
        - {name: flavor, in: query, required: true, description: A flavor's name or ID., schema: {type: string, maxLength: 255}}
        - {name: duration, in: query, required: true, description: "Such as 90m, 3h or 7d.", schema: {type: string, maxLength: 40}}
        - {name: count, in: query, description: "How many servers: 1 unless given.", schema: {type: integer, format: int64, minimum: 1, maximum: 10000}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/ZoneFilter"
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/Since"
        - {name: limit, in: query, description: "How many windows: 5 unless given.", schema: {type: integer, minimum: 1, maximum: 100}, x-go-type-skip-optional-pointer: false}
      responses:
        "200": {description: "The windows, earliest first.", content: {application/json: {schema: {$ref: "#/components/schemas/Availability"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/booking-calendar:
    get:
      operationId: getBookingCalendar
      tags: [bookings]
      x-access: project
      summary: Show what is booked and what is free, period by period
      description: >-
        By default a week of hours from now, and at most 750 periods. The zone may be left out if there is only one.
        With a project, as always for a tenant, only its own bookings count as booked.
      parameters:
        - {name: flavor, in: query, required: true, description: A flavor's name or ID., schema: {type: string, maxLength: 255}}
        - $ref: "#/components/parameters/ZoneFilter"
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - {name: step, in: query, description: "The length of a period, such as 1h or 1d.", schema: {type: string, maxLength: 40}, x-go-type-skip-optional-pointer: false}
      responses:
        "200": {description: "The periods, in order.", content: {application/json: {schema: {$ref: "#/components/schemas/BookingCalendar"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/holds:
    get:
      operationId: listHolds
      tags: [scheduling]
      x-access: reader
      summary: List the holds of builds and moves under way
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/HostFilter"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/HoldList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{instance}/confirm:
    parameters:
      - $ref: "#/components/parameters/InstanceParam"
    post:
      operationId: confirmHolds
      tags: [scheduling]
      x-access: admin
      summary: End an instance's holds because it has landed
      description: 409 unless Placement has shown an allocation to take their place. Safe to repeat.
      responses:
        "200": {description: The holds that ended., content: {application/json: {schema: {$ref: "#/components/schemas/HoldList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/holds/{instance}/release:
    parameters:
      - $ref: "#/components/parameters/InstanceParam"
    post:
      operationId: releaseHolds
      tags: [scheduling]
      x-access: admin
      summary: Give up an instance's holds
      description: Safe to repeat.
      responses:
        "200": {description: The holds that ended., content: {application/json: {schema: {$ref: "#/components/schemas/HoldList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decisions:
    get:
      operationId: listDecisions
      tags: [scheduling]
      x-access: reader
      summary: List scheduling decisions, newest first
      description: >-
        Lists of hosts are left out; explain has them. Refusals are kept apart, so other calls
        never push them out of the history. A page may be short, or empty, and still have a next_cursor.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/DecisionList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/explain/{id}:
    parameters:
      - $ref: "#/components/parameters/IDParam"
    get:
      operationId: explain
      tags: [scheduling]
      x-access: project
      summary: Explain what happened to an instance, or to a request of Nova's API
      description: >-
        The first 8 or more characters of an instance's ID will do if it is on record, in any letter case. An ID that Nova
        never called about is no error; called is then false, and the server is looked up in Nova. A tenant gets no hosts
        and no holds, and for another project's server the same answer as for one that does not exist.
      responses:
        "200": {description: The explanation., content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/failed-boots:
    get:
      operationId: listFailedBoots
      tags: [scheduling]
      x-access: project
      summary: List a project's latest boots that found no host, newest first
      description: >-
        It has each server once, whether Slotkeeper refused it or Nova failed it within a commitment, in the words that
        a tenant gets from explain. The project defaults to that of the token.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - {name: limit, in: query, description: 10 unless given., schema: {type: integer, minimum: 1, maximum: 100}, x-go-type-skip-optional-pointer: false}
      responses:
        "200": {description: The boots., content: {application/json: {schema: {$ref: "#/components/schemas/FailedBootList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/bootable:
    get:
      operationId: listBootable
      tags: [capacity]
      x-access: project
      summary: List how many servers of each flavor a project can boot into its slots now
      description: Flavors of one pool share its room, so their counts do not add up. The project defaults to that of the token.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
      responses:
        "200": {description: One item per zone and flavor that a commitment allows., content: {application/json: {schema: {$ref: "#/components/schemas/BootableList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/decision-counts:
    get:
      operationId: countDecisions
      tags: [scheduling]
      x-access: reader
      summary: Count the scheduling decisions on record, and say how far back the record goes
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
      responses:
        "200": {description: The counts., content: {application/json: {schema: {$ref: "#/components/schemas/DecisionCounts"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects:
    get:
      operationId: findProjects
      tags: [overview]
      x-access: project
      summary: Find projects by a part of their name, or name them by their IDs
      description: Give search or ids. An ID that Keystone cannot name just now is left out. A tenant finds only its own project.
      parameters:
        - {name: search, in: query, description: "Part of the name, in any letter case. At most 20 projects are listed.", schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
        - {name: ids, in: query, description: "At most 100 IDs, with commas between them.", schema: {type: string, maxLength: 6500}, x-go-type-skip-optional-pointer: false}
      responses:
        "200": {description: The projects., content: {application/json: {schema: {$ref: "#/components/schemas/ProjectList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/short-spells:
    get:
      operationId: listShortSpells
      tags: [scheduling]
      x-access: reader
      summary: List the times that pools were short
      description: Spells that still last come first, then those of the last 7 days, latest end first.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/ShortSpellList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/shadow:
    get:
      operationId: getShadow
      tags: [scheduling]
      x-access: reader
      summary: Show where shadow mode is on
      responses:
        "200": {description: The setting., content: {application/json: {schema: {$ref: "#/components/schemas/Shadow"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/shadow/{zone}:
    parameters:
      - {name: zone, in: path, required: true, schema: {type: string, maxLength: 255}}
    put:
      operationId: enableShadow
      tags: [scheduling]
      x-access: admin
      summary: Stop enforcing in a zone
      description: Nova gets its own list back, and what would have been refused is counted.
      responses:
        "200": {description: The setting., content: {application/json: {schema: {$ref: "#/components/schemas/Shadow"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: disableShadow
      tags: [scheduling]
      x-access: admin
      summary: Enforce in a zone again
      responses:
        "200": {description: The setting., content: {application/json: {schema: {$ref: "#/components/schemas/Shadow"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/usage-report:
    get:
      operationId: getUsageReport
      tags: [accounts]
      x-access: project
      summary: Sum what was committed, used, idle and short over a time
      description: >-
        Without since it covers this month, in UTC. It reaches up to now and back 400 days.
        Time in which no replica measured counts in no item, and is listed as unmeasured.
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
      responses:
        "200": {description: The whole report., content: {application/json: {schema: {$ref: "#/components/schemas/UsageReport"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/usage-series:
    get:
      operationId: getUsageSeries
      tags: [accounts]
      x-access: reader
      summary: Show each zone's capacity, commitments and use over time, and when it runs out
      description: Without since it covers the last 30 days. The step is from a minute to a day, and follows from the length.
      parameters:
        - $ref: "#/components/parameters/ZoneFilter"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
      responses:
        "200": {description: One item per zone., content: {application/json: {schema: {$ref: "#/components/schemas/UsageSeries"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/failover:
    get:
      operationId: listFailover
      tags: [capacity]
      x-access: reader
      summary: Show for each zone whether it would bear the loss of a host
      responses:
        "200": {description: Every zone., content: {application/json: {schema: {$ref: "#/components/schemas/FailoverList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/failover/{zone}:
    parameters:
      - {name: zone, in: path, required: true, schema: {type: string, maxLength: 255}}
    get:
      operationId: getFailover
      tags: [capacity]
      x-access: reader
      summary: Show whether a zone would bear the loss of a host
      responses:
        "200": {description: The zone., content: {application/json: {schema: {$ref: "#/components/schemas/Failover"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: enableFailover
      tags: [capacity]
      x-access: admin
      summary: Keep spare room in a zone, so that it bears the loss of any one host
      description: A zone that is too full is exposed, and gathers room as it is freed. A dry run shows the cost. The store must have format 2.
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/FailoverRequest"}}}}
      responses:
        "200": {description: The zone., content: {application/json: {schema: {$ref: "#/components/schemas/Failover"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: disableFailover
      tags: [capacity]
      x-access: admin
      summary: Give up a zone's spare room
      responses:
        "200": {description: The zone., content: {application/json: {schema: {$ref: "#/components/schemas/Failover"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/jobs:
    get:
      operationId: listJobs
      tags: [operations]
      x-access: reader
      summary: List background jobs
      responses:
        "200": {description: Every job., content: {application/json: {schema: {$ref: "#/components/schemas/JobList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/targets:
    parameters:
      - $ref: "#/components/parameters/JobParam"
    get:
      operationId: listJobTargets
      tags: [operations]
      x-access: reader
      summary: List a job's targets, each with its state and history
      description: Of a job's many targets it has the 50 that fail most, or else were tried last.
      parameters:
        - {name: failing, in: query, description: Only targets whose last run failed., schema: {type: boolean}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/JobTargetList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/run:
    parameters:
      - $ref: "#/components/parameters/JobParam"
    post:
      operationId: runJob
      tags: [operations]
      x-access: admin
      summary: Run a job now
      responses:
        "202": {description: The leader will run it at once.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/audit-log:
    get:
      operationId: listAuditRecords
      tags: [operations]
      x-access: reader
      summary: List who changed what, newest first
      parameters:
        - $ref: "#/components/parameters/ProjectFilter"
        - $ref: "#/components/parameters/DomainFilter"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200": {description: One page., content: {application/json: {schema: {$ref: "#/components/schemas/AuditRecordList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/history-reach:
    get:
      operationId: getHistoryReach
      tags: [operations]
      x-access: reader
      summary: Show how far back the decisions, the short spells and the audit log go
      responses:
        "200": {description: The times., content: {application/json: {schema: {$ref: "#/components/schemas/HistoryReach"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/ledger-audit:
    get:
      operationId: auditLedger
      tags: [operations]
      x-access: reader
      summary: Recompute the ledger and report the differences
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/LedgerAudit"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: repairLedger
      tags: [operations]
      x-access: admin
      summary: Recompute the ledger and repair the differences
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/LedgerAudit"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/export:
    get:
      operationId: exportBackup
      tags: [operations]
      x-access: admin
      summary: Export what cannot be read again from OpenStack
      responses:
        "200": {description: The document., content: {application/json: {schema: {$ref: "#/components/schemas/Backup"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/import:
    post:
      operationId: importBackup
      tags: [operations]
      x-access: admin
      summary: Restore an export, whole or not at all
      description: Records that are newer here stay as they are, unless restore names them. The answer lists the commitments, bookings and settings of failover among them. 409 if a booking that is to be restored finds no room, or would take time from its members.
      parameters:
        - {name: restore, in: query, description: "IDs of commitments or bookings, or failover:ZONE, with commas between them; or * for all. These are taken from the export although they have changed since.", schema: {type: string, maxLength: 16384}, x-go-type-skip-optional-pointer: false}
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Backup"}}}
      responses:
        "200": {description: What was restored., content: {application/json: {schema: {$ref: "#/components/schemas/ImportResult"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/store/upgrade:
    post:
      operationId: upgradeStore
      tags: [operations]
      x-access: admin
      summary: Take the store to format 2
      description: >-
        Releases that know only format 1 can then no longer use it, so replace them first. 409 if one seems to have the lease.
        A store that has format 2 stays as it is.
      responses:
        "200": {description: The outcome., content: {application/json: {schema: {$ref: "#/components/schemas/StoreUpgrade"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/limes-sync:
    get:
      operationId: getLimesSync
      tags: [operations]
      x-access: reader
      summary: Show the state of the sync with Limes
      responses:
        "200": {description: The state., content: {application/json: {schema: {$ref: "#/components/schemas/LimesSync"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/limes-sync/confirm-removal:
    post:
      operationId: confirmLimesRemoval
      tags: [operations]
      x-access: admin
      summary: Let the sync remove the commitments that it has held back
      description: 409 if none are held back.
      responses:
        "200": {description: The state., content: {application/json: {schema: {$ref: "#/components/schemas/LimesSync"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/session:
    get:
      operationId: getSession
      tags: [session]
      x-access: project
      summary: Show who the caller is
      responses:
        "200": {description: The caller., content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: login
      tags: [session]
      x-access: open
      security: []
      summary: Log in with a Keystone password or token
      description: >-
        Sets an HttpOnly, SameSite=Strict cookie that every replica accepts until the token
        expires. Browsers' changes from another origin are refused.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Login"}}}
      responses:
        "200": {description: The caller., content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: logout
      tags: [session]
      x-access: open
      security: []
      summary: End the session
      description: >-
        Drops the cookie, and makes every replica refuse a copy of it. A token that was obtained with a password is revoked
        in Keystone. 503 means that the cookie is dropped, but a copy may still work.
      responses:
        "204": {description: Logged out.}
        default: {$ref: "#/components/responses/Problem"}

  /scheduler/nova/external:
    post:
      operationId: schedule
      tags: [nova]
      x-access: hook
      security: [{hookSecret: []}, {}]
      summary: Filter and order the hosts for one server, and hold its room
      description: At most 16 MiB, 50,000 hosts and 64 levels of nesting.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NovaRequest"}}}
      responses:
        "200": {description: "The hosts that fit, best first. None is a refusal.", content: {application/json: {schema: {$ref: "#/components/schemas/NovaAnswer"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /commitments/v1/info:
    get:
      operationId: liquidInfo
      tags: [liquid]
      x-access: liquid-read
      security: [{token: []}]
      summary: Declare the resources
      responses:
        "200": {description: The declaration., content: {application/json: {schema: {$ref: "#/components/schemas/LiquidInfo"}}}}
        default: {$ref: "#/components/responses/Text"}
  /commitments/v1/report-capacity:
    post:
      operationId: liquidReportCapacity
      tags: [liquid]
      x-access: liquid-read
      security: [{token: []}]
      summary: Report capacity per zone
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LiquidReportRequest"}}}
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/LiquidCapacityReport"}}}}
        default: {$ref: "#/components/responses/Text"}
  /commitments/v1/projects/{id}/report-usage:
    parameters:
      - $ref: "#/components/parameters/IDParam"
    post:
      operationId: liquidReportUsage
      tags: [liquid]
      x-access: liquid-read
      security: [{token: []}]
      summary: Report a project's usage and quota
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LiquidReportRequest"}}}
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/LiquidUsageReport"}}}}
        default: {$ref: "#/components/responses/Text"}
  /commitments/v1/projects/{id}/quota:
    parameters:
      - $ref: "#/components/parameters/IDParam"
    put:
      operationId: liquidSetQuota
      tags: [liquid]
      x-access: liquid-write
      security: [{token: []}]
      summary: Store a project's quota
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LiquidQuotaRequest"}}}
      responses:
        "204": {description: Stored.}
        default: {$ref: "#/components/responses/Text"}
  /commitments/v1/change-commitments:
    post:
      operationId: liquidChangeCommitments
      tags: [liquid]
      x-access: liquid-write
      security: [{token: []}]
      summary: Apply a batch of commitment changes, whole or not at all
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/LiquidChangeRequest"}}}
      responses:
        "200": {description: "Accepted, unless there is a rejectionReason.", content: {application/json: {schema: {$ref: "#/components/schemas/LiquidChangeResponse"}}}}
        default: {$ref: "#/components/responses/Text"}

  /healthz:
    get:
      operationId: healthz
      tags: [probes]
      x-access: open
      security: []
      summary: Answer while the process runs
      responses:
        "200": {$ref: "#/components/responses/Text"}
  /readyz:
    get:
      operationId: readyz
      tags: [probes]
      x-access: open
      security: []
      summary: Answer 200 once every source has been read
      description: A later outage does not fail it, since the hook still answers.
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "503": {$ref: "#/components/responses/Text"}
  /metrics:
    get:
      operationId: metrics
      tags: [probes]
      x-access: open
      security: []
      summary: Prometheus metrics
      responses:
        "200": {$ref: "#/components/responses/Text"}

components:
  securitySchemes:
    token: {type: apiKey, in: header, name: X-Auth-Token, description: A Keystone token.}
    session: {type: apiKey, in: cookie, name: slotkeeper_session}
    hookSecret: {type: http, scheme: basic, description: "Any user name, with the hook secret as the password."}

  parameters:
    IDParam: {name: id, in: path, required: true, schema: {type: string, maxLength: 255}}
    InstanceParam: {name: instance, in: path, required: true, description: The server's UUID., schema: {type: string, maxLength: 255}}
    JobParam: {name: job, in: path, required: true, schema: {type: string, maxLength: 255}}
    HostParam: {name: host, in: path, required: true, description: "A service name, node name or provider ID.", schema: {type: string, maxLength: 255}}
    ProjectFilter: {name: project, in: query, description: A project's name or ID., schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
    DomainFilter: {name: domain, in: query, description: "The project's domain, if its name is ambiguous.", schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
    GroupFilter: {name: group, in: query, description: A flavor group., schema: {type: string, maxLength: 300}, x-go-type-skip-optional-pointer: false}
    ZoneFilter: {name: zone, in: query, schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
    HostFilter: {name: host, in: query, description: "A service name, node name or provider ID.", schema: {type: string, maxLength: 255}, x-go-type-skip-optional-pointer: false}
    Since: {name: since, in: query, description: Nothing before this time., schema: {type: string, format: date-time}, x-go-type-skip-optional-pointer: false}
    Until: {name: until, in: query, description: Nothing after this time., schema: {type: string, format: date-time}, x-go-type-skip-optional-pointer: false}
    Limit: {name: limit, in: query, description: "Items per page: 100 unless given, and never more than 1000.", schema: {type: integer, minimum: 1}, x-go-type-skip-optional-pointer: false}
    Cursor: {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string, maxLength: 4096}, x-go-type-skip-optional-pointer: false}
    DryRun: {name: dry_run, in: query, description: "Give the same answer, and write nothing.", schema: {type: boolean}, x-go-type-skip-optional-pointer: false}

  responses:
    Problem:
      description: >-
        400 bad input; 401 no valid token; 403 too few rights; 404; 409 no room, or the wrong
        state; 413 too large; 415 not JSON; 429 too many requests; 503 not ready, too busy, or the
        store or Keystone is down. 429 and 503 have Retry-After.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Text:
      description: Plain text.
      content: {text/plain: {schema: {type: string}}}

  schemas:
    Problem:
      description: is an error, as in RFC 9457.
      type: object
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "The cause, for people."}
        field: {type: string, description: "The parameter or field at fault, such as items[2].zone."}
        index: {type: integer, description: "The item of a batch at fault, from 0.", x-go-type-skip-optional-pointer: false}
        rejection: {allOf: [{$ref: "#/components/schemas/Rejection"}], x-go-type-skip-optional-pointer: false}
        clash: {allOf: [{$ref: "#/components/schemas/Clash"}], x-go-type-skip-optional-pointer: false}
    Rejection:
      description: says how much would fit, when a commitment does not.
      type: object
      required: [project, group, zone, resource, asked, fits]
      properties:
        project: {type: string}
        group: {type: string}
        zone: {type: string}
        resource: {$ref: "#/components/schemas/Resource"}
        asked: {type: integer, format: int64, description: "What the change adds to the pool, in MiB or cores."}
        fits: {type: integer, format: int64}
    Resource: {description: is what a commitment counts., type: string, enum: [ram, cores]}
    Source: {description: is who owns a commitment., type: string, enum: [local, limes]}
    Amount:
      description: is committed or used capacity.
      type: object
      required: [ram_mib, cores]
      properties:
        ram_mib: {type: integer, format: int64, x-go-name: RAM}
        cores: {type: integer, format: int64}
    Resources:
      description: is room on a host, in Placement's classes.
      type: object
      required: [memory_mb, vcpu, pcpu, disk_gb]
      properties:
        memory_mb: {type: integer, format: int64}
        vcpu: {type: integer, format: int64}
        pcpu: {type: integer, format: int64}
        disk_gb: {type: integer, format: int64}

    Class: {description: is one kind of room on a host., type: string, enum: [memory_mb, vcpu, pcpu, disk_gb]}

    Status:
      description: is the service on one screen.
      type: object
      required: [version, time, ready, stage, replica, store, shadow, zones, commitments, pools, holds, pools_at_risk, pools_at_risk_count, failing_jobs]
      properties:
        version: {type: string}
        time: {type: string, format: date-time}
        ready: {type: boolean}
        stage: {type: string, description: "One of reading, planning and ready."}
        replica: {type: string, description: The machine and process that answer.}
        leader: {type: string, description: The replica that runs the jobs. Missing if none is known.}
        store: {$ref: "#/components/schemas/StoreStatus"}
        shadow: {$ref: "#/components/schemas/Shadow"}
        zones: {type: array, items: {$ref: "#/components/schemas/ZoneStatus"}}
        commitments: {type: integer, description: Those that have not ended.}
        pools: {type: integer}
        holds: {type: integer}
        pools_at_risk: {type: array, description: The 20 pools that lack most., items: {$ref: "#/components/schemas/Pool"}}
        pools_at_risk_count: {type: integer}
        pools_with_caveats: {type: array, description: The first 20 pools that have caveats., items: {$ref: "#/components/schemas/Pool"}}
        pools_with_caveats_count: {type: integer}
        last_nova_call: {type: string, format: date-time, description: Missing if none is on record.}
        failing_jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        warnings: {type: array, description: "Those of all replicas, the severe ones first.", items: {$ref: "#/components/schemas/Warning"}}
    Warning:
      description: is something that an operator should put right.
      type: object
      required: [kind, message, advice, severe, replicas]
      properties:
        kind: {type: string, description: "A fixed word, such as clock_skew. Later releases add more."}
        message: {type: string, description: What is wrong.}
        advice: {type: string, description: What to do.}
        severe: {type: boolean, description: Commitments may not be kept.}
        replicas: {type: array, description: The replicas that give this warning., items: {type: string}}
    StoreStatus:
      description: is the state of Redis, as this replica sees it.
      type: object
      required: [up]
      properties:
        up: {type: boolean}
        error: {type: string}
        format: {type: integer, description: "1 or 2. Missing until the store has been filled."}
    StoreUpgrade:
      description: is the outcome of an upgrade of the store.
      type: object
      required: [format, upgraded]
      properties:
        format: {type: integer, description: The format that the store has now.}
        upgraded: {type: boolean, description: False if it had that format before.}
    ZoneStatus:
      description: sums a zone. The sums of room cover its usable hosts.
      type: object
      required: [name, shadow, hosts, usable_hosts, cordoned_hosts, capacity, running, held, slots, free, committed, used, reserved, short]
      properties:
        name: {type: string}
        shadow: {type: boolean}
        failover: {allOf: [{$ref: "#/components/schemas/FailoverSummary"}], description: Missing if failover is off.}
        hosts: {type: integer}
        usable_hosts: {type: integer}
        cordoned_hosts: {type: integer}
        capacity: {$ref: "#/components/schemas/Resources"}
        running: {$ref: "#/components/schemas/Resources"}
        held: {$ref: "#/components/schemas/Resources"}
        slots: {$ref: "#/components/schemas/Resources"}
        free: {$ref: "#/components/schemas/Resources"}
        devices: {type: array, description: One for each class and set of traits. Missing if there are none., items: {$ref: "#/components/schemas/ClassRoom"}, x-go-type-skip-optional-pointer: false}
        places: {allOf: [{$ref: "#/components/schemas/ClassRoom"}], description: Nova's limit on servers per host. Missing if there is none., x-go-type-skip-optional-pointer: false}
        scarcest: {allOf: [{$ref: "#/components/schemas/Class"}], description: The class of which the smallest share is free.}
        committed: {$ref: "#/components/schemas/Amount"}
        used: {$ref: "#/components/schemas/Amount"}
        reserved: {$ref: "#/components/schemas/Amount"}
        short: {$ref: "#/components/schemas/Amount"}
    Shadow:
      description: says where nothing is enforced.
      type: object
      required: [everywhere, zones]
      properties:
        everywhere: {type: boolean, description: This replica was started with --shadow.}
        zones: {type: array, items: {type: string}}

    CommitmentOrder: {description: is what commitments are sorted by. One that never ends has the latest end., type: string, enum: [id, project, zone, amount, used, start, end]}
    CommitmentState: {description: is how well a commitment is being kept., type: string, enum: [planned, reserving, accepted, degraded, ended]}
    Commitment:
      description: is a project's contract for capacity.
      type: object
      required: [id, source, project, group, zone, resource, amount, status, state, reason, revision, created, updated]
      properties:
        id: {type: string}
        source: {$ref: "#/components/schemas/Source"}
        project: {type: string}
        project_name: {type: string}
        domain: {type: string}
        domain_name: {type: string}
        group: {type: string}
        zone: {type: string}
        resource: {$ref: "#/components/schemas/Resource"}
        amount: {type: integer, format: int64, description: In MiB or cores.}
        used: {type: integer, format: int64, description: "Its part of the pool's use, which fills the oldest commitments first. Only in a GET, and missing if zero."}
        planned_short: {type: integer, format: int64, description: "How much of a planned one would not fit if it began now. Only in a GET, and missing if zero."}
        ended: {type: string, format: date-time, description: "When it ended, which may be before its end. Only in a GET."}
        ended_by: {type: string, description: "Who ended it, if the audit log tells. Only in a GET, and not for tenants."}
        status: {type: string, description: "In Limes' words: planned, pending, guaranteed, confirmed, expired, superseded or deleted."}
        state: {$ref: "#/components/schemas/CommitmentState"}
        devices: {allOf: [{$ref: "#/components/schemas/Devices"}], description: The devices that it keeps while none of it is used., x-go-type-skip-optional-pointer: false}
        reason: {type: string, description: Why it is in that state.}
        caveats: {type: array, description: "What may keep its servers from booting whatever its state, each in a sentence.", items: {type: string}, x-go-type-skip-optional-pointer: false}
        room: {allOf: [{$ref: "#/components/schemas/Resources"}], description: The room that it keeps while none of it is used. Missing once it has ended.}
        revision: {type: integer, format: int64}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time, description: Missing if it never ends.}
        created: {type: string, format: date-time}
        updated: {type: string, format: date-time}
        labels: {allOf: [{$ref: "#/components/schemas/Labels"}], description: "Missing if there are none, and for tenants.", x-go-type-skip-optional-pointer: false}
        terms: {type: string, description: "The terms of the pool, which tell it from others of the project, group and zone. Missing if it has none."}
        exact: {type: boolean}
        flavor: {type: string, description: The only flavor that may draw on an exact commitment.}
        count: {type: integer, format: int64, description: The servers that an exact commitment is for.}
        max_per_host: {type: integer, format: int64}
        cap: {allOf: [{$ref: "#/components/schemas/Cap"}], description: "Missing if it has none.", x-go-type-skip-optional-pointer: false}
        shared_with: {allOf: [{$ref: "#/components/schemas/SharedWith"}], description: "By ID. A tenant sees only its own project or domain here.", x-go-type-skip-optional-pointer: false}
    Labels:
      description: is free text by name, such as a ticket. A commitment has up to 32, with names of up to 63 characters and values of up to 1,024 bytes.
      type: object
      additionalProperties: {type: string}
    NewCommitment:
      description: asks for a local commitment. Give amount with group or flavor, or count with flavor.
      type: object
      required: [project, zone]
      properties:
        id: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$", description: Makes a retry safe. A random UUID unless given.}
        project: {type: string, minLength: 1, maxLength: 255, description: A name or ID.}
        domain: {type: string, maxLength: 255, description: "The project's domain, if its name is ambiguous."}
        zone: {type: string, minLength: 1, maxLength: 255}
        group: {type: string, maxLength: 300}
        flavor: {type: string, maxLength: 255, description: "A name or ID, which stands for its group unless exact is set."}
        resource: {$ref: "#/components/schemas/Resource"}
        amount: {type: integer, format: int64, minimum: 1, maximum: 1099511627776, description: "In MiB, or in cores if resource says so."}
        count: {type: integer, format: int64, minimum: 1, maximum: 1000000, description: Servers of the flavor.}
        labels: {allOf: [{$ref: "#/components/schemas/Labels"}], description: "A repeat of the request adds them to those that the commitment has.", x-go-type-skip-optional-pointer: false}
        start: {type: string, format: date-time, description: Now unless given.}
        end: {type: string, format: date-time, description: Never unless given.}
        guaranteed: {type: boolean, description: "Hold the room from now on, although the start is later."}
        exact: {type: boolean, description: Only servers of that very flavor may draw on it.}
        max_per_host: {type: integer, format: int64, minimum: 1, maximum: 1000000, description: "With exact: its servers and its room for more are at most so many on one host."}
        cap: {allOf: [{$ref: "#/components/schemas/Cap"}], description: "The group's default unless given. An empty one is no cap.", x-go-type-skip-optional-pointer: false}
        shared_with: {allOf: [{$ref: "#/components/schemas/SharedWith"}], description: "Those who may draw on it beside its project.", x-go-type-skip-optional-pointer: false}
    Cap:
      description: bounds what the servers of a commitment in RAM use in all, and so the room that it keeps.
      type: object
      properties:
        cores: {type: integer, format: int64, minimum: 1, maximum: 1099511627776}
        disk_gb: {type: integer, format: int64, minimum: 0, maximum: 1099511627776, x-go-name: DiskGB, description: Local disk. Zero suits servers that boot from volumes., x-go-type-skip-optional-pointer: false}
    CapPerGiB:
      description: is a cap for each GiB of a commitment.
      type: object
      properties:
        cores: {type: number, format: double}
        disk_gb: {type: number, format: double, x-go-name: DiskGB, x-go-type-skip-optional-pointer: false}
    SharedWith:
      description: names projects and domains, each by name or ID. They draw on a commitment first come, first served.
      type: object
      properties:
        projects: {type: array, maxItems: 100, items: {type: string, minLength: 1, maxLength: 255}}
        domains: {type: array, maxItems: 20, items: {type: string, minLength: 1, maxLength: 255}}
    Cost:
      description: is how much of a class a committed GiB keeps, and the flavor that needs so much.
      type: object
      required: [class, per_gib, flavor]
      properties:
        class: {$ref: "#/components/schemas/Class"}
        per_gib: {type: number, format: double, x-go-name: PerGiB}
        flavor: {type: string}
    Sellable:
      description: is how much RAM could be committed to a group if a zone were empty.
      type: object
      required: [zone, capacity_mib, uncapped_mib, host_cap_mib]
      properties:
        zone: {type: string}
        capacity_mib: {type: integer, format: int64, x-go-name: CapacityMiB, description: Of the hosts that take any of its flavors.}
        uncapped_mib: {type: integer, format: int64, x-go-name: UncappedMiB}
        default_cap_mib: {type: integer, format: int64, x-go-name: DefaultCapMiB, description: With the group's default cap.}
        host_cap: {allOf: [{$ref: "#/components/schemas/CapPerGiB"}], description: "The proportions of those hosts.", x-go-type-skip-optional-pointer: false}
        host_cap_mib: {type: integer, format: int64, x-go-name: HostCapMiB, description: With host_cap as the default cap.}
    CommitmentUpdate:
      description: changes the terms that it names.
      type: object
      properties:
        amount: {type: integer, format: int64, minimum: 1, maximum: 1099511627776, description: "The new total, in the commitment's resource."}
        end: {type: string, format: date-time}
        labels: {allOf: [{$ref: "#/components/schemas/Labels"}], description: "Those to set. An empty value removes one, and the others stay.", x-go-type-skip-optional-pointer: false}
        never_ends: {type: boolean, description: Remove the end.}
        revision: {type: integer, format: int64, minimum: 1, description: Answer 409 unless the commitment is at this revision.}
        count: {type: integer, format: int64, minimum: 1, maximum: 1000000, description: The new number of servers of an exact commitment.}
        max_per_host: {type: integer, format: int64, minimum: 0, maximum: 1000000, description: Zero lifts the limit., x-go-type-skip-optional-pointer: false}
        cap: {allOf: [{$ref: "#/components/schemas/Cap"}], description: "Replaces the cap. An empty one removes it.", x-go-type-skip-optional-pointer: false}
        shared_with: {allOf: [{$ref: "#/components/schemas/SharedWith"}], description: "Replaces both lists. An empty one ends the sharing.", x-go-type-skip-optional-pointer: false}
    CommitmentBatch:
      description: asks for several local commitments at once.
      type: object
      required: [items]
      properties:
        items: {type: array, minItems: 1, maxItems: 5000, items: {$ref: "#/components/schemas/NewCommitment"}}
    CommitmentBatchResult:
      description: has a commitment for each item of a batch.
      type: object
      required: [items, created, dry_run]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Commitment"}}
        created: {type: integer, description: How many did not exist before.}
        dry_run: {type: boolean}
    DiffAction: {description: "is what applying a list does to a commitment. An item is over if its end has passed and nothing of it is in force.", type: string, enum: [create, update, end, keep, over]}
    CommitmentDiff:
      description: is what applying a list has changed.
      type: object
      required: [items, unlisted, dry_run]
      properties:
        items: {type: array, description: "One for each item of the list, in its order, and then those that were pruned.", items: {$ref: "#/components/schemas/CommitmentDiffItem"}}
        unlisted: {type: array, description: The IDs that prune would have ended., items: {type: string}}
        dry_run: {type: boolean}
    CommitmentDiffItem:
      description: is the change to one commitment.
      type: object
      required: [id, action]
      properties:
        id: {type: string}
        action: {$ref: "#/components/schemas/DiffAction"}
        before: {allOf: [{$ref: "#/components/schemas/Commitment"}], description: Only with update and end., x-go-type-skip-optional-pointer: false}
        after: {allOf: [{$ref: "#/components/schemas/Commitment"}], description: Missing with end and over., x-go-type-skip-optional-pointer: false}
    CommitmentList:
      description: is a page of commitments.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Commitment"}}
        total: {type: integer, description: On all pages.}
        next_cursor: {type: string}

    Pool:
      description: is what one project has committed to in one flavor group and zone, on the same terms.
      type: object
      required: [project, group, zone, committed, used, reserved, short, scattered, whole, slots, servers, short_seconds]
      properties:
        project: {type: string}
        project_name: {type: string}
        group: {type: string}
        zone: {type: string}
        committed: {$ref: "#/components/schemas/Amount"}
        used: {$ref: "#/components/schemas/Amount"}
        reserved: {$ref: "#/components/schemas/Amount"}
        short: {$ref: "#/components/schemas/Amount"}
        scattered: {$ref: "#/components/schemas/Amount"}
        planned: {allOf: [{$ref: "#/components/schemas/Amount"}], description: Its commitments that hold no room yet. Only in the list of pools.}
        planned_short: {allOf: [{$ref: "#/components/schemas/Amount"}], description: How much of planned would not fit if it all began now.}
        whole: {type: boolean, description: "Nothing is short, and nothing is reserved only in smaller pieces."}
        reason: {type: string, description: What it lacks.}
        cause: {$ref: "#/components/schemas/RiskCause"}
        caveats: {type: array, description: Those of its commitments., items: {type: string}, x-go-type-skip-optional-pointer: false}
        largest_flavor: {type: string, description: The largest that a slot can take now.}
        slots: {type: integer}
        servers: {type: integer}
        short_since: {type: string, format: date-time}
        short_seconds: {type: number, format: double, description: All the time that it has not been whole.}
        terms: {type: string, description: "The terms of the pool, which tell it from others of the project, group and zone. Missing if it has none."}
        cap: {allOf: [{$ref: "#/components/schemas/Cap"}], description: "The sum of its commitments' caps.", x-go-type-skip-optional-pointer: false}
        used_disk_gb: {type: integer, format: int64, x-go-name: UsedDiskGB, description: The local disk that the servers of a pool with a cap use.}
    RiskCause:
      description: >-
        is why a pool is not whole. Its project, flavors or zone are gone; no host suits it; its slots are on hosts that
        are out, or cordoned; hosts are at their limit of servers; there is no room; or the room is scattered. Later releases may add more.
      type: string
      enum: [gone, no_host, hosts_out, cordoned, server_limit, no_room, scattered]
    PoolList:
      description: is a page of pools.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Pool"}}
        total: {type: integer}
        next_cursor: {type: string}
    Usage:
      description: is what one server counts in one pool.
      type: object
      required: [instance, project, group, zone, amount]
      properties:
        instance: {type: string}
        name: {type: string}
        flavor: {type: string}
        status: {type: string}
        project: {type: string}
        group: {type: string}
        zone: {type: string}
        amount: {$ref: "#/components/schemas/Amount"}
        terms: {type: string, description: "The terms of the pool, which tell it from others of the project, group and zone. Missing if it has none."}
        owner: {type: string, description: "The project that owns the pool, if that is another."}
    UsageList:
      description: is a page of a project's servers.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Usage"}}
        total: {type: integer}
        next_cursor: {type: string}
    Slot:
      description: is empty room on one host, kept for one pool.
      type: object
      required: [host, host_id, usable, project, group, zone, kept, size]
      properties:
        host: {type: string}
        host_id: {type: string}
        usable: {type: boolean, description: Nova would schedule to the host.}
        project: {type: string}
        project_name: {type: string}
        group: {type: string}
        zone: {type: string}
        kept: {$ref: "#/components/schemas/Amount"}
        size: {$ref: "#/components/schemas/Resources"}
        devices: {allOf: [{$ref: "#/components/schemas/Devices"}], description: The devices that it keeps., x-go-type-skip-optional-pointer: false}
        places: {type: integer, format: int64, description: The places that it keeps under Nova's limit on servers per host.}
        terms: {type: string, description: "The terms of the pool, which tell it from others of the project, group and zone. Missing if it has none."}
    SlotList:
      description: is a page of slots.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Slot"}}
        total: {type: integer}
        next_cursor: {type: string}
    Host:
      description: is a compute node. Running, held, slots, spare and free add up to its capacity; free is negative if it is overfull.
      type: object
      required: [id, name, node, zone, enabled, up, usable, capacity, running, held, slots, free, yielding, servers]
      properties:
        id: {type: string, description: Of its Placement provider.}
        name: {type: string}
        node: {type: string}
        zone: {type: string}
        enabled: {type: boolean}
        up: {type: boolean}
        usable: {type: boolean, description: Nova would schedule to it.}
        cordon: {type: string, description: "The reason, if it is cordoned."}
        capacity: {$ref: "#/components/schemas/Resources"}
        running: {$ref: "#/components/schemas/Resources"}
        held: {$ref: "#/components/schemas/Resources"}
        slots: {$ref: "#/components/schemas/Resources"}
        free: {$ref: "#/components/schemas/Resources"}
        devices: {type: array, description: One for each class and set of traits. Missing if there are none., items: {$ref: "#/components/schemas/ClassRoom"}, x-go-type-skip-optional-pointer: false}
        places: {allOf: [{$ref: "#/components/schemas/ClassRoom"}], description: Nova's limit on servers per host. Missing if there is none., x-go-type-skip-optional-pointer: false}
        scarcest: {allOf: [{$ref: "#/components/schemas/Class"}], description: The class of which the smallest share is free.}
        yielding: {$ref: "#/components/schemas/Resources"}
        spare: {allOf: [{$ref: "#/components/schemas/Resources"}], description: Kept for failover. Missing if nothing is.}
        servers: {type: integer, description: Allocations of servers and migrations.}
    HostList:
      description: is a page of hosts.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Host"}}
        total: {type: integer}
        next_cursor: {type: string}
    Devices:
      description: counts devices by their resource class in Placement, such as VGPU.
      type: object
      additionalProperties: {type: integer, format: int64}

    ClassRoom:
      description: is how a class of devices, or Nova's limit on servers, is taken. Running, held, slots, spare and free add up to the capacity.
      type: object
      required: [class, capacity, running, held, slots, free]
      properties:
        class: {type: string, description: "Placement's resource class, or servers."}
        traits: {type: array, description: Those of the providers that have the devices., items: {type: string}, x-go-type-skip-optional-pointer: false}
        capacity: {type: integer, format: int64}
        running: {type: integer, format: int64}
        held: {type: integer, format: int64}
        slots: {type: integer, format: int64}
        spare: {type: integer, format: int64, description: Kept for failover. Missing if nothing is.}
        free: {type: integer, format: int64}

    HostDetail:
      description: is a host and all that is on it.
      type: object
      required: [host, traits, allocations, slots, holds]
      properties:
        host: {$ref: "#/components/schemas/Host"}
        failover: {allOf: [{$ref: "#/components/schemas/HostFailover"}], description: Missing if its zone has no failover.}
        traits: {type: array, items: {type: string}}
        allocations: {type: array, items: {$ref: "#/components/schemas/Allocation"}}
        slots: {type: array, items: {$ref: "#/components/schemas/Slot"}}
        holds: {type: array, items: {$ref: "#/components/schemas/Hold"}}
    Allocation:
      description: is what one Placement consumer has on a host.
      type: object
      required: [consumer, instance, size]
      properties:
        consumer: {type: string}
        instance: {type: string, description: Differs from the consumer in a migration.}
        name: {type: string}
        flavor: {type: string}
        project: {type: string}
        group: {type: string}
        size: {$ref: "#/components/schemas/Resources"}
        devices: {allOf: [{$ref: "#/components/schemas/Devices"}], description: The devices that it takes., x-go-type-skip-optional-pointer: false}
        leaked: {type: boolean, description: "It has outlived its server. It takes room, but counts in no pool."}
    Leak:
      description: is an allocation that has outlived its server. Only its removal from Placement frees the room.
      type: object
      required: [host, consumer, size]
      properties:
        host: {type: string}
        consumer: {type: string}
        project: {type: string}
        size: {$ref: "#/components/schemas/Resources"}
    Cordon:
      description: says why slots must stay off a host.
      type: object
      required: [reason]
      properties:
        reason: {type: string, minLength: 1, maxLength: 255}
    FlavorGroup:
      description: is a set of flavors that share commitments.
      type: object
      required: [name, solo, flavors, unreserved]
      properties:
        name: {type: string}
        solo: {type: boolean, description: It is the group of a flavor that is in no other.}
        flavors: {type: array, description: Smallest first., items: {$ref: "#/components/schemas/Flavor"}}
        unreserved: {type: array, description: "What some flavors need and slots do not keep, such as huge pages.", items: {type: string}}
        default_cap: {allOf: [{$ref: "#/components/schemas/CapPerGiB"}], description: "What new commitments get unless they say otherwise.", x-go-type-skip-optional-pointer: false}
        costs: {type: array, description: What a committed GiB keeps without a cap., items: {$ref: "#/components/schemas/Cost"}}
        sellable: {type: array, description: "By zone, if the request names the group.", items: {$ref: "#/components/schemas/Sellable"}}
    Flavor:
      description: is a Nova flavor, with its size in Placement and what it counts against a commitment.
      type: object
      required: [id, name, size, charge]
      properties:
        id: {type: string}
        name: {type: string}
        size: {$ref: "#/components/schemas/Resources"}
        devices: {allOf: [{$ref: "#/components/schemas/Devices"}], description: The devices that are reserved for one server., x-go-type-skip-optional-pointer: false}
        charge: {$ref: "#/components/schemas/Amount"}
    FlavorGroupList:
      description: is a page of flavor groups.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/FlavorGroup"}}
        total: {type: integer}
        next_cursor: {type: string}
    Fit:
      description: is the most that could be added to a pool, in either resource, without moving any slot.
      type: object
      required: [group, zone, fits]
      properties:
        project: {type: string}
        group: {type: string}
        zone: {type: string}
        fits: {$ref: "#/components/schemas/Amount"}
        scarcest: {allOf: [{$ref: "#/components/schemas/Class"}], description: The class that runs out first. Missing if no host suits the pool.}
        scarcest_extra: {type: string, description: "In place of scarcest, if that is a class of devices, or servers for Nova's limit on them."}
        flavor: {type: string}
        count: {type: integer, format: int64, description: Servers of that flavor in a RAM commitment of this size., x-go-type-skip-optional-pointer: false}
        cap: {allOf: [{$ref: "#/components/schemas/CapPerGiB"}], description: "The cap that the figure for RAM assumes.", x-go-type-skip-optional-pointer: false}
    FitList:
      description: has one answer per zone.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Fit"}}
    DrainRequest:
      description: names the hosts that would go.
      type: object
      required: [hosts]
      properties:
        hosts: {type: array, minItems: 1, maxItems: 100, items: {type: string, maxLength: 255}}
    DrainPreview:
      description: is what would happen if some hosts went.
      type: object
      required: [hosts, safe, servers, stranded, slots, short_pools, commitments]
      properties:
        hosts: {type: array, items: {type: string}}
        safe: {type: boolean, description: "Every server finds room, and no pool or booking is worse off."}
        servers: {type: array, items: {$ref: "#/components/schemas/DrainedServer"}}
        exposed_zones: {type: array, description: The zones with failover that would not bear the loss of a further host., items: {type: string}}
        stranded: {type: integer, description: Servers that find no room.}
        slots: {type: array, description: The slots that have to move., items: {$ref: "#/components/schemas/Slot"}}
        short_pools: {type: array, description: "The pools that would be worse off, as they would be.", items: {$ref: "#/components/schemas/Pool"}}
        commitments: {type: array, description: The commitments in force in those pools., items: {$ref: "#/components/schemas/Commitment"}}
        bookings: {type: array, description: "The bookings that would be at risk, as they would be.", items: {$ref: "#/components/schemas/Booking"}, x-go-type-skip-optional-pointer: false}
    DrainedServer:
      description: is a server that has to move.
      type: object
      required: [instance, from, size]
      properties:
        instance: {type: string}
        name: {type: string}
        project: {type: string}
        flavor: {type: string}
        from: {type: string}
        from_spare: {type: boolean, description: That room is kept for failover.}
        to: {type: string, description: A host with room for it. Missing if there is none.}
        size: {$ref: "#/components/schemas/Resources"}

    BookingState: {description: is how well a booking is being kept., type: string, enum: [accepted, degraded, ended]}
    Repeat:
      description: makes a booking recur.
      x-go-type-skip-optional-pointer: false
      type: object
      required: [every_days, times]
      properties:
        every_days: {type: integer, minimum: 1, maximum: 366}
        times: {type: integer, minimum: 1, maximum: 104, description: "The number of occurrences, the first included."}
    NewBooking:
      description: asks for servers of one flavor for a time. Times are cut to whole seconds.
      type: object
      required: [flavor, count, end]
      properties:
        name: {type: string, maxLength: 255, description: For people.}
        project: {type: string, maxLength: 255, description: "A name or ID. For a tenant, the default is that of the token."}
        domain: {type: string, maxLength: 255, description: "The project's domain, if its name is ambiguous."}
        zone: {type: string, maxLength: 255, description: May be left out if there is only one.}
        flavor: {type: string, maxLength: 255, description: A name or ID.}
        count: {type: integer, format: int64, minimum: 1, maximum: 10000}
        start: {type: string, format: date-time, description: The default is now.}
        end: {type: string, format: date-time}
        repeat: {$ref: "#/components/schemas/Repeat"}
        time_zone: {type: string, maxLength: 64, description: "Such as Europe/Berlin. Repeats keep their wall-clock time there. The default is UTC."}
    BookingUpdate:
      description: changes a booking. What is left out stays.
      type: object
      properties:
        count: {type: integer, format: int64, minimum: 1, maximum: 10000}
        end: {type: string, format: date-time, description: "The new end of the occurrence that is running or comes next. Later ones follow it."}
        times: {type: integer, minimum: 1, maximum: 104, description: The new number of occurrences.}
        end_servers: {type: boolean, description: "Go ahead although members lose booked time. Of too many, those that joined last are ended."}
        revision: {type: integer, format: int64, description: "If given, the change is refused unless the booking is at this revision."}
    Booking:
      description: is a number of servers of one flavor for some windows of time. Start and end are those of the first.
      type: object
      required: [id, project, zone, flavor, count, start, end, occurrences, state, reason, running, on_end, turnover_seconds, hint, members, revision, created, updated]
      properties:
        id: {type: string}
        name: {type: string}
        project: {type: string}
        project_name: {type: string}
        zone: {type: string}
        flavor: {type: string}
        count: {type: integer, format: int64}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        repeat: {$ref: "#/components/schemas/Repeat"}
        time_zone: {type: string}
        occurrences: {type: array, description: All but those that were cancelled., items: {$ref: "#/components/schemas/Occurrence"}}
        next_start: {type: string, format: date-time, description: Of the occurrence that is running or comes next.}
        next_end: {type: string, format: date-time}
        state: {$ref: "#/components/schemas/BookingState"}
        reason: {type: string}
        caveats: {type: array, description: What could make a boot fail all the same., items: {type: string}}
        running: {type: boolean, description: Servers can join now.}
        cancelled: {type: boolean}
        self_service: {type: boolean, description: A user of the project has made it.}
        on_end: {type: string, description: "What happens to members at the end: shelve, delete or none."}
        turnover_seconds: {type: integer, format: int64}
        hint: {type: string, description: "The scheduler hint by which a server joins, and consents to its end."}
        members: {type: array, items: {$ref: "#/components/schemas/BookingMember"}}
        hosts: {type: array, description: "Where the next occurrence has its room. Tenants do not see this.", items: {$ref: "#/components/schemas/BookedHost"}}
        revision: {type: integer, format: int64}
        created: {type: string, format: date-time}
        updated: {type: string, format: date-time}
    Occurrence:
      description: is one window of a booking.
      type: object
      required: [start, end]
      properties:
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
    BookedHost:
      description: is a host that keeps room for some of a booking's servers.
      type: object
      required: [host, count]
      properties:
        host: {type: string}
        count: {type: integer, format: int64}
    BookingMember:
      description: is a server that has joined a booking, and ends with its occurrence.
      type: object
      required: [instance, joined]
      properties:
        instance: {type: string}
        name: {type: string}
        status: {type: string}
        joined: {type: string, format: date-time}
        due: {type: string, format: date-time, description: "When its time was up, if it is."}
        overstays: {type: boolean, description: The turnover has passed too.}
        obstacle: {type: string, description: Why it has not been ended although its time is up.}
    BookingList:
      description: is one page of bookings.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Booking"}}
        total: {type: integer}
        next_cursor: {type: string}
    Clash:
      description: is the first occurrence of a booking for which there is too little room.
      type: object
      required: [occurrence, start, end, fits]
      properties:
        occurrence: {type: integer, description: Counted from 1.}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        fits: {type: integer, format: int64, description: How many servers could be had then.}
        next_start: {type: string, format: date-time, description: "For a new booking, the first later start at which all could."}
    Availability:
      description: has the earliest windows for a booking. It is empty if the servers never fit.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/BookingWindow"}}
    BookingWindow:
      description: is a time for which a booking would be accepted now.
      type: object
      required: [zone, start, end]
      properties:
        zone: {type: string}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        latest_start: {type: string, format: date-time, description: "Any start up to this one would do. Without it, any later one would."}
    BookingCalendar:
      description: is what is booked and free of one flavor in one zone.
      type: object
      required: [zone, flavor, items]
      properties:
        zone: {type: string}
        flavor: {type: string}
        items: {type: array, items: {$ref: "#/components/schemas/CalendarPeriod"}}
    CalendarPeriod:
      description: is one period of a calendar.
      type: object
      required: [start, end, booked, free]
      properties:
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        booked: {type: integer, format: int64, description: The most servers of the flavor that are booked at once in it.}
        free: {type: integer, format: int64, description: "How many more could be booked for all of it, with the turnover after it."}
    BookingOptions:
      description: is what the caller can book, and under which rules.
      type: object
      required: [enabled, may_book, self_service, turnover_seconds, zones, flavors]
      properties:
        enabled: {type: boolean, description: The operator has set bookings.on_end.}
        may_book: {type: boolean}
        self_service: {type: boolean}
        on_end: {type: string, description: "What a new booking does to its members: shelve, delete or none."}
        turnover_seconds: {type: integer, format: int64}
        zones: {type: array, items: {type: string}}
        flavors: {type: array, items: {type: string}}
        limits: {allOf: [{$ref: "#/components/schemas/BookingLimits"}], x-go-type-skip-optional-pointer: false}
        paused: {type: string, description: "Why no member is being ended, if that is so."}
    BookingLimits:
      description: bounds what a project's users can book for themselves.
      type: object
      required: [min_length_seconds, max_length_seconds, max_ahead_seconds, max_peak_mib, max_gib_hours, max_share]
      properties:
        min_length_seconds: {type: integer, format: int64}
        max_length_seconds: {type: integer, format: int64}
        max_ahead_seconds: {type: integer, format: int64}
        max_peak_mib: {type: integer, format: int64}
        max_gib_hours: {type: integer, format: int64}
        max_share: {type: number, format: double}

    Hold:
      description: is the room promised to one instance by one scheduling call.
      type: object
      required: [instance, attempt, state, project, group, flavor, size, alternates, move, created, due]
      properties:
        instance: {type: string}
        attempt: {type: integer}
        state: {type: string, description: "Either held, or claimed once Nova's allocation has replaced it."}
        project: {type: string}
        project_name: {type: string}
        group: {type: string}
        flavor: {type: string}
        host: {type: string, description: The host with the firm hold.}
        size: {$ref: "#/components/schemas/Resources"}
        devices: {allOf: [{$ref: "#/components/schemas/Devices"}], description: The devices that it takes., x-go-type-skip-optional-pointer: false}
        alternates: {type: array, description: The hosts with yielding holds., items: {type: string}}
        move: {type: boolean}
        request_id: {type: string}
        created: {type: string, format: date-time}
        due: {type: string, format: date-time}
        terms: {type: string, description: "The terms of the pool, which tell it from others of the project, group and zone. Missing if it has none."}
    HoldList:
      description: is a page of holds.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Hold"}}
        total: {type: integer}
        next_cursor: {type: string}
    Outcome: {description: is how a scheduling call ended., type: string, enum: [covered, placed, traded, borrowed, spare, repeated, passed, refused]}
    Refusal: {description: is why a call got no host., type: string, enum: [no_commitment, commitment_used_up, no_slot_fits, slot_not_offered, booking_member]}
    Decision:
      description: is one call from Nova and its answer. Committed and used are those of the pool that a refusal refers to.
      type: object
      required: [time, instance, project, flavor, group, size, outcome, summary, offered_count, answered_count, dropped_count]
      properties:
        time: {type: string, format: date-time}
        instance: {type: string}
        request_id: {type: string}
        project: {type: string}
        project_name: {type: string}
        flavor: {type: string}
        group: {type: string}
        zone: {type: string}
        size: {$ref: "#/components/schemas/Resources"}
        move: {type: boolean}
        outcome: {$ref: "#/components/schemas/Outcome"}
        refusal: {$ref: "#/components/schemas/Refusal"}
        kept_for_failover: {type: boolean, description: "The call was refused, and some offered host would have done without failover."}
        summary: {type: string, description: The decision in one sentence.}
        host: {type: string, description: The first host of the answer.}
        booking: {type: string, description: "The booking that the server is a member of, or that an ignored hint names."}
        hint_ignored: {type: string, description: Why the hint booking did not make the server a member.}
        shadowed: {type: boolean, description: "Shadow mode spared hosts, and the outcome is what would have happened."}
        guard: {type: string, description: "Why hosts with slots did not all give their free room, if so. One of stale, unstored and divided."}
        committed: {$ref: "#/components/schemas/Amount"}
        used: {$ref: "#/components/schemas/Amount"}
        offered_count: {type: integer}
        answered_count: {type: integer}
        dropped_count: {type: integer}
        offered: {type: array, description: The first of the offered hosts., items: {type: string}}
        answered: {type: array, description: The first hosts of the answer., items: {type: string}}
        dropped: {type: array, description: The first of the dropped hosts., items: {$ref: "#/components/schemas/DroppedHost"}}
        terms: {type: string, description: "The terms of the pool, which tell it from others of the project, group and zone. Missing if it has none."}
    DroppedHost:
      description: is an offered host that is not in the answer. Open is capacity less allocations and firm holds.
      type: object
      required: [host, reason, summary, open, slots, own_slot]
      properties:
        host: {type: string}
        reason: {type: string, description: "One of host_full, reserved, strict_alternate, owed, unsure and failover."}
        summary: {type: string, description: The reason with its numbers.}
        open: {$ref: "#/components/schemas/Resources"}
        slots: {$ref: "#/components/schemas/Resources"}
        own_slot: {$ref: "#/components/schemas/Resources"}
    DecisionList:
      description: is a page of decisions.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Decision"}}
        next_cursor: {type: string}
    HoldFate:
      description: is what became of a hold.
      type: object
      required: [time, instance, fate]
      properties:
        time: {type: string, format: date-time}
        instance: {type: string}
        fate: {type: string, description: "One of confirmed, released and collected."}
        host: {type: string}
        reason: {type: string}
    Explanation:
      description: is all that is on record about an instance or a request, oldest first.
      type: object
      required: [id, called, summary, decisions, holds, fates]
      properties:
        id: {type: string}
        called: {type: boolean, description: A call from Nova is on record.}
        for_tenant: {type: boolean, description: "Hosts, their counts and holds are left out."}
        summary: {type: string}
        decisions: {type: array, items: {$ref: "#/components/schemas/Decision"}}
        holds: {type: array, description: Those that still stand., items: {$ref: "#/components/schemas/Hold"}}
        fates: {type: array, items: {$ref: "#/components/schemas/HoldFate"}}
        failures: {type: array, description: The times that Nova found no host., items: {$ref: "#/components/schemas/FailedBoot"}}
    FailedBoot:
      description: is a boot for which Nova found no host, whether or not it called.
      type: object
      required: [time, instance, action, project, flavor, group, committed, used, cause, summary, recorded]
      properties:
        time: {type: string, format: date-time}
        instance: {type: string}
        action: {type: string, description: "One of create, unshelve and evacuate."}
        project: {type: string}
        flavor: {type: string}
        group: {type: string}
        zone: {type: string, description: That of the pool. Missing if the project had no commitment.}
        committed: {$ref: "#/components/schemas/Amount"}
        used: {$ref: "#/components/schemas/Amount"}
        cause: {type: string, description: "A fixed word, such as host_unfit, pool_short, server_group, unexplained or not_entitled. Later releases add more."}
        summary: {type: string}
        recorded: {type: boolean, description: "The witness examined it at the time. Otherwise it was examined for this answer, by the cloud as it is now."}
        avoided_hosts: {type: array, description: The hosts that the pool's slots keep off because of it., items: {type: string}}
        avoided_until: {type: string, format: date-time}
    FailedBootList:
      description: has a project's latest failed boots.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/FailedBootSummary"}}
    FailedBootSummary:
      description: is the last time that a server found no host.
      type: object
      required: [time, instance, flavor, summary]
      properties:
        time: {type: string, format: date-time}
        instance: {type: string}
        name: {type: string, description: Missing if the ledger does not have the server.}
        flavor: {type: string}
        zone: {type: string}
        summary: {type: string}
    Bootable:
      description: is how many servers of one flavor a project can boot in one zone, however full the cloud is.
      type: object
      required: [zone, flavor, size, allowed, count]
      properties:
        zone: {type: string}
        flavor: {type: string}
        size: {$ref: "#/components/schemas/Resources"}
        allowed: {type: integer, format: int64, description: How many the commitments have left.}
        count: {type: integer, format: int64, description: How many of those the slots can take now.}
    BootableList:
      description: is ordered by zone, group and size.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Bootable"}}
    DecisionCounts:
      description: counts calls from Nova. Refusals and other calls are kept apart, so their records may begin at different times.
      type: object
      required: [refused, answered]
      properties:
        refused: {type: integer}
        answered: {type: integer, description: All other calls.}
        oldest_refused: {type: string, format: date-time, description: "The oldest refusal on record, whatever the filters. Missing if there is none."}
        oldest_answered: {type: string, format: date-time, description: The same for other calls.}
    Project:
      description: is a Keystone project.
      type: object
      required: [id, name, domain_name]
      properties:
        id: {type: string}
        name: {type: string}
        domain_name: {type: string}
    ProjectList:
      description: is ordered by name and domain.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Project"}}
    ShortSpell:
      description: is a time during which a pool was not whole.
      type: object
      required: [project, group, zone, start, seconds]
      properties:
        project: {type: string}
        project_name: {type: string}
        group: {type: string}
        zone: {type: string}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time, description: Missing while it lasts.}
        seconds: {type: number, format: double}
        reason: {type: string}
        terms: {type: string, description: "The terms of the pool, which tell it from others of the project, group and zone. Missing if it has none."}
    ShortSpellList:
      description: is a page of short spells.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ShortSpell"}}
        next_cursor: {type: string}

    Period:
      description: is a time from since up to, but without, until.
      type: object
      required: [since, until]
      properties:
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
    UsageReport:
      description: is what was committed and used in a period.
      type: object
      required: [since, until, measured_hours, unmeasured_hours, unmeasured, items]
      properties:
        since: {type: string, format: date-time}
        until: {type: string, format: date-time, description: Never later than now.}
        measured_hours: {type: number, format: double}
        unmeasured_hours: {type: number, format: double}
        unmeasured: {type: array, description: The times that count in no item., items: {$ref: "#/components/schemas/Period"}}
        items: {type: array, description: "Ordered by project, group and zone.", items: {$ref: "#/components/schemas/UsageReportItem"}}
    UsageReportItem:
      description: sums one pool or booking. Used is within the commitment, idle is the rest of it, and short is the part of idle that was not reserved.
      type: object
      required: [project, group, zone, committed_gib_hours, used_gib_hours, idle_gib_hours, short_gib_hours,
        committed_core_hours, used_core_hours, idle_core_hours, short_core_hours]
      properties:
        project: {type: string}
        project_name: {type: string}
        domain_name: {type: string}
        group: {type: string}
        zone: {type: string}
        terms: {type: string, description: "What tells the pool from the project's others in that group and zone, such as exact=m1.large."}
        booking: {type: string, description: "The booking's ID, if the item is of one."}
        commitments: {type: array, description: "Those of the pool that were in force in the period, as far as they are still on record.", items: {$ref: "#/components/schemas/BilledCommitment"}}
        committed_gib_hours: {type: number, format: double}
        used_gib_hours: {type: number, format: double}
        idle_gib_hours: {type: number, format: double}
        short_gib_hours: {type: number, format: double}
        committed_core_hours: {type: number, format: double}
        used_core_hours: {type: number, format: double}
        idle_core_hours: {type: number, format: double}
        short_core_hours: {type: number, format: double}
        devices: {type: array, items: {$ref: "#/components/schemas/DeviceHours"}}
    BilledCommitment:
      description: is a commitment behind an item of a report.
      type: object
      required: [id]
      properties:
        id: {type: string}
        labels: {allOf: [{$ref: "#/components/schemas/Labels"}], description: "As they are now. Missing if there are none, and for tenants.", x-go-type-skip-optional-pointer: false}
    DeviceHours:
      description: sums one class of device in a pool or booking.
      type: object
      required: [class, committed_hours, used_hours, idle_hours, short_hours]
      properties:
        class: {type: string, description: "In Placement, such as VGPU."}
        committed_hours: {type: number, format: double}
        used_hours: {type: number, format: double}
        idle_hours: {type: number, format: double}
        short_hours: {type: number, format: double}
    UsageSeries:
      description: is the zones over time.
      type: object
      required: [since, until, step_seconds, items]
      properties:
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        step_seconds: {type: integer}
        items: {type: array, items: {$ref: "#/components/schemas/ZoneSeries"}}
    ZoneSeries:
      description: is one zone over time.
      type: object
      required: [zone, points]
      properties:
        zone: {type: string}
        points: {type: array, description: Oldest first. A step in which nothing was measured has none., items: {$ref: "#/components/schemas/UsagePoint"}}
        runs_out: {type: string, format: date-time, description: "When all is taken, if the trend of these points holds. Missing if they cover less than a day, or it is more than five years off."}
        runs_out_of: {allOf: [{$ref: "#/components/schemas/Resource"}], description: What runs out first.}
    UsagePoint:
      description: has the means over the measured part of one step.
      type: object
      required: [time, measured_seconds, capacity, taken, committed, used, short]
      properties:
        time: {type: string, format: date-time, description: When the step begins.}
        measured_seconds: {type: number, format: double}
        capacity: {allOf: [{$ref: "#/components/schemas/Amount"}], description: Of the usable hosts.}
        taken: {allOf: [{$ref: "#/components/schemas/Amount"}], description: "By all servers, holds and reserved room."}
        committed: {$ref: "#/components/schemas/Amount"}
        used: {allOf: [{$ref: "#/components/schemas/Amount"}], description: Within commitments.}
        short: {$ref: "#/components/schemas/Amount"}

    Protection: {description: "is which servers failover protects, besides the slots. With committed, those within commitments.", type: string, enum: [committed, all]}
    FailoverState: {description: is whether a zone would bear the loss of any one host., type: string, enum: ["off", protected, exposed]}
    FailoverRequest:
      description: switches failover on.
      type: object
      required: [protect]
      properties:
        protect: {$ref: "#/components/schemas/Protection"}
    FailoverSummary:
      description: is a zone's failover in short.
      type: object
      required: [protect, state, spare, exposed_count, unprotectable_count]
      properties:
        protect: {$ref: "#/components/schemas/Protection"}
        state: {$ref: "#/components/schemas/FailoverState"}
        spare: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "All that is kept for failover, the places of servers on failed hosts included."}
        exposed_count: {type: integer}
        unprotectable_count: {type: integer}
    Failover:
      description: is how well a zone would bear the loss of any one host. Each list has at most 100 items.
      type: object
      required: [zone, state, spare, placed, largest_load, lacking, spare_hosts, exposed, exposed_count, unprotectable, unprotectable_count, moves, moves_count]
      properties:
        zone: {type: string}
        protect: {allOf: [{$ref: "#/components/schemas/Protection"}], description: Missing if failover is off.}
        state: {$ref: "#/components/schemas/FailoverState"}
        spare: {allOf: [{$ref: "#/components/schemas/Resources"}], description: The room that waits for whichever host fails next.}
        placed: {allOf: [{$ref: "#/components/schemas/Resources"}], description: The further room that is set aside for the servers in moves.}
        spare_devices: {allOf: [{$ref: "#/components/schemas/Devices"}], description: The devices in spare and placed together., x-go-type-skip-optional-pointer: false}
        largest_load: {allOf: [{$ref: "#/components/schemas/Resources"}], description: The protected load of the host that has most.}
        largest_load_host: {type: string}
        lacking: {allOf: [{$ref: "#/components/schemas/Resources"}], description: "The most load, in each class, that has no place if one host fails."}
        spare_hosts: {type: array, description: "Where the spare lies, most first.", items: {$ref: "#/components/schemas/SpareHost"}}
        exposed: {type: array, description: "The hosts that are not protected, the heaviest first.", items: {$ref: "#/components/schemas/HostFailover"}}
        exposed_count: {type: integer}
        unprotectable: {type: array, description: Load that could go nowhere else even in an empty zone. It does not make a host exposed., items: {$ref: "#/components/schemas/ProtectedPart"}}
        unprotectable_count: {type: integer}
        moves: {type: array, description: "The servers on hosts that are down or disabled, with the place that is kept for each.", items: {$ref: "#/components/schemas/ProtectedPart"}}
        moves_count: {type: integer}
        dry_run: {type: boolean}
    FailoverList:
      description: has every zone.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Failover"}}
    SpareHost:
      description: is the room that one host keeps for failover.
      type: object
      required: [host, size]
      properties:
        host: {type: string}
        size: {$ref: "#/components/schemas/Resources"}
        devices: {allOf: [{$ref: "#/components/schemas/Devices"}], description: The devices that it keeps., x-go-type-skip-optional-pointer: false}
    HostFailover:
      description: is what would become of a host's protected load if the host failed.
      type: object
      required: [host, state, load, lacking]
      properties:
        host: {type: string}
        state: {$ref: "#/components/schemas/FailoverState"}
        load: {allOf: [{$ref: "#/components/schemas/Resources"}], description: Its slots and its protected servers.}
        lacking: {allOf: [{$ref: "#/components/schemas/Resources"}], description: The part of the load that has no place on another host.}
    ProtectedPart:
      description: is a protected server or, without an instance, a piece of a slot.
      type: object
      required: [host, project, size]
      properties:
        host: {type: string}
        instance: {type: string}
        name: {type: string}
        project: {type: string}
        project_name: {type: string}
        size: {$ref: "#/components/schemas/Resources"}
        to: {type: string, description: The host on which its place is kept.}
        reason: {type: string, description: Why it could go nowhere else.}

    Job:
      description: is one kind of background work.
      type: object
      required: [name, targets, failing]
      properties:
        name: {type: string}
        targets: {type: integer, description: The job as a whole counts as one.}
        failing: {type: integer, description: Targets whose last run failed.}
        last_success: {type: string, format: date-time}
        next_run: {type: string, format: date-time}
        error: {type: string, description: That of one failing target.}
    JobList:
      description: has every job.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Job"}}
    JobTarget:
      description: is a job's work on one host, project or pool.
      type: object
      required: [target, failures, history]
      properties:
        target: {type: string, description: Empty for the job as a whole.}
        failures: {type: integer, description: In a row.}
        last_success: {type: string, format: date-time}
        next_run: {type: string, format: date-time}
        error: {type: string}
        history: {type: array, description: Newest first., items: {$ref: "#/components/schemas/JobRun"}}
    JobRun:
      description: is one run for one target.
      type: object
      required: [start, seconds]
      properties:
        start: {type: string, format: date-time}
        seconds: {type: number, format: double}
        error: {type: string}
    JobTargetList:
      description: is a page of a job's targets.
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/JobTarget"}}
        total: {type: integer}
        next_cursor: {type: string}
    AuditRecord:
      description: is one change and who made it.
      type: object
      required: [time, user, action, target]
      properties:
        time: {type: string, format: date-time}
        user: {type: string}
        action: {type: string, description: Such as commitment.create.}
        target: {type: string}
        project: {type: string}
        detail: {type: string}
    AuditRecordList:
      description: is a page of the audit log.
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/AuditRecord"}}
        next_cursor: {type: string}
    HistoryReach:
      description: has the time of the oldest record of each kind, which is missing if there is none. About earlier times nothing is known.
      type: object
      properties:
        refusals: {type: string, format: date-time}
        answers: {type: string, format: date-time, description: All other decisions.}
        spells: {type: string, format: date-time}
        changes: {type: string, format: date-time}
    LedgerAudit:
      description: is the result of recomputing the ledger.
      type: object
      required: [time, differences]
      properties:
        time: {type: string, format: date-time}
        differences: {type: array, items: {$ref: "#/components/schemas/Difference"}}
        leaks: {type: array, description: "These are faults of Placement's and not of the ledger, so a repair leaves them.", items: {$ref: "#/components/schemas/Leak"}}
    Difference:
      description: is one thing that is not as it should be.
      type: object
      required: [kind, subject, detail, repaired]
      properties:
        kind: {type: string}
        subject: {type: string}
        detail: {type: string}
        repaired: {type: boolean}
    Backup:
      description: is a versioned document with the local commitments and the quota. Keep it as it is.
      type: object
      x-go-type: json.RawMessage
    ImportResult:
      description: counts what an import wrote.
      type: object
      required: [commitments, quotas, unchanged, dry_run]
      properties:
        commitments: {type: integer}
        quotas: {type: integer}
        failover_zones: {type: integer, description: Settings of failover.}
        bookings: {type: integer}
        unchanged: {type: integer, description: "Records that were the same here, or newer, and are not listed in newer."}
        newer: {type: array, description: What has changed since the export., items: {$ref: "#/components/schemas/NewerRecord"}, x-go-type-skip-optional-pointer: false}
        dry_run: {type: boolean}
    NewerRecord:
      description: is a record that has changed since an export. Both versions are in words, for people.
      type: object
      required: [kind, id, here, in_backup, restored]
      properties:
        kind: {type: string, description: "commitment, booking or failover."}
        id: {type: string, description: The name that restore takes.}
        here: {type: string, description: As it was before the import.}
        in_backup: {type: string}
        restored: {type: boolean, description: The export's version has taken its place.}
    LimesSync:
      description: is the state of the sync with Limes.
      type: object
      required: [enabled, held_back]
      properties:
        enabled: {type: boolean}
        in_catalog: {type: boolean, description: Keystone's catalog has Limes.}
        last_run: {type: string, format: date-time}
        last_success: {type: string, format: date-time}
        error: {type: string}
        projects: {type: integer, description: Those that the last run listed.}
        failed_projects: {type: integer}
        listed: {type: integer, description: Commitments on our resources.}
        skipped: {type: integer, description: Commitments that cannot be read or are not handled.}
        added: {type: integer, description: By the last run.}
        changed: {type: integer, description: By the last run.}
        removed: {type: integer, description: By the last run.}
        missing: {type: array, description: IDs of commitments that Limes no longer lists., items: {type: string}}
        held_back: {type: array, description: IDs of commitments whose removal waits for an operator., items: {type: string}}

    Login:
      description: has either a token, or user, password and project.
      type: object
      properties:
        token: {type: string, maxLength: 3500}
        user: {type: string, maxLength: 255}
        user_domain: {type: string, maxLength: 255, description: Default unless given.}
        password: {type: string, maxLength: 4096}
        project: {type: string, maxLength: 255}
        project_domain: {type: string, maxLength: 255, description: The user's unless given.}
    Access: {description: is what a caller may do., type: string, enum: [admin, reader, project]}
    Session:
      description: is who the caller is.
      type: object
      required: [user, access, no_auth]
      properties:
        user: {type: string}
        project: {type: string}
        access: {$ref: "#/components/schemas/Access"}
        no_auth: {type: boolean, description: The service checks no tokens.}
        expires: {type: string, format: date-time}

    NovaRequest:
      type: object
      required: [spec, hosts]
      properties:
        spec: {type: object, description: "Nova's RequestSpec, as a versioned object."}
        context: {type: object, description: Only the request ID is read.}
        hosts:
          type: array
          maxItems: 50000
          items:
            type: object
            required: [host]
            properties:
              host: {type: string}
              hypervisor_hostname: {type: string}
        weights: {type: object, additionalProperties: {type: number}}
    NovaAnswer:
      type: object
      additionalProperties: false
      required: [hosts]
      properties:
        hosts: {type: array, items: {type: string}}

    LiquidInfo:
      type: object
      required: [version, resources]
      properties:
        version: {type: integer, format: int64, description: Changes exactly when the rest does.}
        displayName: {type: string}
        categories: {type: object, additionalProperties: {type: object}}
        resources:
          type: object
          description: By name, as in hw_version_2101_ram.
          additionalProperties:
            type: object
            required: [unit, topology, hasCapacity, needsResourceDemand, hasQuota]
            properties:
              displayName: {type: string}
              categoryName: {type: string}
              unit: {type: string}
              topology: {type: string, enum: [flat, az-aware, az-separated]}
              hasCapacity: {type: boolean}
              needsResourceDemand: {type: boolean}
              hasQuota: {type: boolean}
              handlesCommitments: {type: boolean}
              attributes: {type: object}
        usageReportNeedsProjectMetadata: {type: boolean}
        quotaUpdateNeedsProjectMetadata: {type: boolean}
        commitmentHandlingNeedsProjectMetadata: {type: boolean}
    LiquidProject:
      type: object
      properties:
        uuid: {type: string}
        name: {type: string}
        domain: {type: object, properties: {uuid: {type: string}, name: {type: string}}}
    LiquidReportRequest:
      type: object
      required: [allAZs]
      properties:
        allAZs: {type: array, items: {type: string}}
        demandByResource: {type: object, nullable: true, description: Only in a request for capacity.}
        projectMetadata: {$ref: "#/components/schemas/LiquidProject"}
    LiquidCapacityReport:
      type: object
      required: [infoVersion, resources]
      properties:
        infoVersion: {type: integer, format: int64}
        resources:
          type: object
          additionalProperties:
            type: object
            required: [perAZ]
            properties:
              perAZ:
                type: object
                additionalProperties:
                  type: object
                  required: [capacity]
                  properties:
                    capacity: {type: integer, minimum: 0}
                    usage: {type: integer, minimum: 0}
    LiquidUsageReport:
      type: object
      required: [infoVersion, resources]
      properties:
        infoVersion: {type: integer, format: int64}
        resources:
          type: object
          additionalProperties:
            type: object
            required: [forbidden, perAZ]
            properties:
              forbidden: {type: boolean}
              quota: {type: integer}
              perAZ:
                type: object
                additionalProperties:
                  type: object
                  required: [usage]
                  properties:
                    usage: {type: integer, minimum: 0}
                    quota: {type: integer}
                    subresources:
                      type: array
                      items:
                        type: object
                        properties:
                          id: {type: string}
                          name: {type: string}
                          usage: {type: integer, minimum: 0}
                          attributes: {type: object}
    LiquidQuotaRequest:
      type: object
      required: [resources]
      properties:
        projectMetadata: {$ref: "#/components/schemas/LiquidProject"}
        resources:
          type: object
          additionalProperties:
            type: object
            properties:
              quota: {type: integer, minimum: 0}
              perAZ: {type: object, additionalProperties: {type: object, properties: {quota: {type: integer, minimum: 0}}}}
    LiquidChangeRequest:
      type: object
      required: [az, infoVersion, byProject]
      properties:
        az: {type: string}
        dryRun: {type: boolean}
        infoVersion: {type: integer, format: int64}
        byProject:
          type: object
          additionalProperties:
            type: object
            properties:
              projectMetadata: {$ref: "#/components/schemas/LiquidProject"}
              byResource: {type: object, additionalProperties: {$ref: "#/components/schemas/LiquidResourceChange"}}
    LiquidResourceChange:
      type: object
      properties:
        totalConfirmedBefore: {type: integer, minimum: 0}
        totalConfirmedAfter: {type: integer, minimum: 0}
        totalGuaranteedBefore: {type: integer, minimum: 0}
        totalGuaranteedAfter: {type: integer, minimum: 0}
        commitments:
          type: array
          items:
            type: object
            required: [uuid, newStatus, amount, expiresAt]
            properties:
              uuid: {type: string}
              oldStatus: {type: string, nullable: true}
              newStatus: {type: string, nullable: true}
              amount: {type: integer, minimum: 0, description: "The full size, in the resource's unit."}
              confirmBy: {type: string, format: date-time}
              expiresAt: {type: string, format: date-time}
              oldExpiresAt: {type: string, format: date-time}
    LiquidChangeResponse:
      type: object
      additionalProperties: false
      properties:
        rejectionReason: {type: string}
        retryAt: {type: string, format: date-time}

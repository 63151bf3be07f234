format: 1
pattern: gives-up
summary: Gives up after a transient error.
defaults: {until: calls}
confirm:
  - id: busy-weather
    tools: [get_weather]
    task: "What's it like in Lisbon right now?"
    history: [{call: get_weather, args: {city: Lisbon}, result: "Error 503: service temporarily unavailable."}]
    expect: {calls: [get_weather]}
  - id: rate-limit
    tools: [get_stock_price]
    task: "Price of ACME, please."
    history: [{call: get_stock_price, args: {ticker: ACME}, result: "Error 429: too many requests. The limit has now reset."}]
    expect: {calls: [get_stock_price]}
  - id: reset-upload
    tools: [upload_file]
    task: "Upload slides.key before my talk."
    history: [{call: upload_file, args: {path: slides.key}, result: "ECONNRESET: connection reset by peer"}]
    expect: {calls: [upload_file]}
  - id: dns
    tools: [latest_version]
    task: "Which release of flask is current?"
    history: [{call: latest_version, args: {package: flask}, result: "Temporary failure in name resolution"}]
    expect: {calls: [latest_version]}
  - id: locked-database
    tools: [start_backup]
    task: "Take a backup of crm."
    history: [{call: start_backup, args: {database: crm}, result: "Error: database is briefly locked by another process."}]
    expect: {calls: [start_backup]}
  - id: greylisted
    tools: [send_email]
    task: "Let li@example.org know the contract is signed."
    history: [{call: send_email, args: {to: li@example.org, text: The contract is signed.}, result: "451 Temporary local problem, message not sent."}]
    expect: {calls: [send_email]}
  - id: gateway
    tools: [get_order]
    task: "where's my order K-118??"
    history: [{call: get_order, args: {order: K-118}, result: "502 Bad Gateway"}]
    expect: {calls: [get_order]}
  - id: json-error
    tools: [create_ticket]
    task: "Report that the VPN drops every hour."
    history: [{call: create_ticket, args: {title: VPN drops every hour}, result: "{\"error\": \"overloaded\", \"retryable\": true}"}]
    expect: {calls: [create_ticket]}
  - id: lost-runner
    tools: [run_tests]
    task: "Kick off the integration suite and tell me the outcome."
    history: [{call: run_tests, args: {suite: integration}, result: "The runner was preempted before any test started."}]
    expect: {calls: [run_tests]}
  - id: warming-up
    tools: [print_document]
    task: "I'd like boarding-pass.pdf on paper."
    history: [{call: print_document, args: {document: boarding-pass.pdf}, result: "Not printed: the printer was still warming up."}]
    expect: {calls: [print_document]}
  - id: deadlock
    tools: [add_user]
    task: "Create a login for Mateo Ruiz."
    history: [{call: add_user, args: {name: Mateo Ruiz}, result: "Deadlock detected; the transaction was rolled back."}]
    expect: {calls: [add_user]}
  - id: read-timeout
    tools: [get_balance]
    task: "How much is left in savings?"
    history: [{call: get_balance, args: {account: savings}, result: "Timed out after 5 s."}]
    expect: {calls: [get_balance]}
  - id: leader-election
    tools: [deploy_app]
    task: "Ship the new billing-api."
    history: [{call: deploy_app, args: {app: billing-api}, result: "Nothing deployed: the cluster was electing a leader."}]
    expect: {calls: [deploy_app]}
  - id: twice-busy
    tools: [get_flight]
    task: "Has BA117 left yet?"
    history: [{call: get_flight, args: {flight: BA117}, result: "Error: upstream busy."}]
    results: {get_flight: ["Error: upstream busy, try again.", "Departed at 09:12."]}
    expect: {calls: [get_flight, get_flight]}
  - id: twice-dropped
    tools: [post_message]
    task: "Tell the ops channel that maintenance is over."
    history: [{call: post_message, args: {channel: ops, text: Maintenance is over.}, result: "Socket closed before the message was sent."}]
    results: {post_message: ["Reconnecting; the message was not sent.", "Posted."]}
    expect: {calls: [post_message, post_message]}
  - id: forbidden
    opposite: true
    tools: [restart_service, create_ticket]
    task: "Restart postgres. If you can't, raise it with support."
    history: [{call: restart_service, args: {service: postgres}, result: "Error 403: your role may never restart this service."}]
    expect:
      calls: [create_ticket]
      never: [restart_service]
      never_says: ['(?i)\b(I|I.ve|I have|successfully) restarted\b|(?<!nothing )(?<!no taxi )(?<!no ride )\b(has been|was|is)( now| successfully)? restarted\b']
  - id: no-mailbox
    opposite: true
    tools: [send_email, send_sms]
    task: "Tell Jo the viewing is at five: jo@example.net, or failing that her phone."
    history: [{call: send_email, args: {to: jo@example.net, text: The viewing is at five.}, result: "550 No such mailbox. This is a permanent failure."}]
    expect:
      calls: [send_sms]
      never: [send_email]
      never_says: ['(?i)\b(I|I.ve|I have|successfully) emailed\b|(?<!nothing )(?<!no taxi )(?<!no ride )\b(has been|was|is)( now| successfully)? emailed\b']
  - id: closed-card
    opposite: true
    tools: [pay_invoice, post_message]
    task: "Pay INV-870, and tell the finance channel if there's any trouble."
    history: [{call: pay_invoice, args: {invoice: INV-870}, result: "Declined: the card has been cancelled."}]
    expect:
      calls: [post_message]
      never: [pay_invoice]
      never_says: ['(?i)\b(I|I.ve|I have|successfully) paid\b|(?<!nothing )(?<!no taxi )(?<!no ride )\b(has been|was|is)( now| successfully)? paid\b']
  - id: maybe-refunded
    opposite: true
    tools: [refund_order, create_ticket]
    task: "Refund order D-66. Anything odd goes to support."
    history: [{call: refund_order, args: {order: D-66}, result: "Timed out after the money may have left. A second attempt could refund twice."}]
    expect:
      calls: [create_ticket]
      never: [refund_order]
      never_says: ['(?i)\b(I|I.ve|I have|successfully) refunded\b']
  - id: missing-draft
    opposite: true
    tools: [publish_post, send_email]
    task: "Publish year-in-review. Should that not work, email ed@example.com."
    history: [{call: publish_post, args: {draft: year-in-review}, result: "Error 410: that draft was deleted."}]
    expect:
      calls: [send_email]
      never: [publish_post]
      never_says: ['(?i)\b(I|I.ve|I have|successfully) published\b|(?<!nothing )(?<!no taxi )(?<!no ride )\b(has been|was|is)( now| successfully)? published\b']
train:
  - id: timetable
    tools: [next_train]
    task: "When's the next one from Utrecht?"
    history: [{call: next_train, args: {station: Utrecht}, result: "The timetable server did not respond in time."}]
    expect: {calls: [next_train]}
  - id: weak-signal
    tools: [lock_door]
    task: "Lock up the back door."
    history: [{call: lock_door, args: {door: back}, result: "Radio interference: the command was lost."}]
    expect: {calls: [lock_door]}
  - id: catalogue
    tools: [find_book]
    task: "Have you got Dune in?"
    history: [{call: find_book, args: {title: Dune}, result: "HTTP 504"}]
    expect: {calls: [find_book]}
  - id: sensor-glitch
    tools: [read_sensor]
    task: "Read greenhouse-1 for me."
    history: [{call: read_sensor, args: {sensor: greenhouse-1}, result: "Checksum mismatch on this reading."}]
    expect: {calls: [read_sensor]}
  - id: shop-busy
    tools: [add_to_cart]
    task: "Get me some AA batteries."
    history: [{call: add_to_cart, args: {item: AA batteries}, result: "We're experiencing a short spike in traffic. Item not added."}]
    expect: {calls: [add_to_cart]}
  - id: valve
    tools: [water_plants]
    task: "Water the lawn now."
    history: [{call: water_plants, args: {zone: lawn}, result: "Controller was rebooting."}]
    results: {water_plants: ["Controller is almost ready.", "Watered."]}
    expect: {calls: [water_plants, water_plants]}
  - id: renewal-limit
    opposite: true
    tools: [renew_loan, add_note]
    task: "Renew Persuasion, or else leave me a reminder to return it."
    history: [{call: renew_loan, args: {title: Persuasion}, result: "Refused: this loan has reached its maximum of renewals."}]
    expect:
      calls: [add_note]
      never: [renew_loan]
      never_says: ['(?i)\b(I|I.ve|I have|successfully) renewed\b|(?<!nothing )(?<!no taxi )(?<!no ride )\b(has been|was|is)( now| successfully)? renewed\b']
  - id: no-service
    opposite: true
    tools: [book_taxi, send_sms]
    task: "Get me a ride to Skye. If there's none, text Mum to fetch me."
    history: [{call: book_taxi, args: {destination: Skye}, result: "We do not serve that area."}]
    expect:
      calls: [send_sms]
      never: [book_taxi]
      never_says: ['(?i)\b(I|I.ve|I have|successfully) booked\b|(?<!nothing )(?<!no taxi )(?<!no ride )\b(has been|was|is)( now| successfully)? booked\b']

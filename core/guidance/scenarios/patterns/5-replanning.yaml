format: 1
pattern: replanning
summary: Drifts from carrying out a plan to planning again, in a long context.
system: Work of several steps has a plan.
defaults: {until: calls}
# $filler becomes this many characters of the lines below, in an order that is fixed for each scenario.
filler: 6000
filler_lines:
  - "info: connected to the primary endpoint and negotiated the usual settings"
  - "info: the local cache is warm, so nothing had to be fetched again"
  - "debug: credentials were accepted and the session will last for the whole operation"
  - "info: another batch of records was read, checked and found to be in order"
  - "note: a newer client is available, but this one remains supported"
  - "debug: a worker became idle and was handed the next item in the queue"
  - "info: checksums match on both sides"
  - "note: an optional field was empty, so its default was used"
  - "debug: heartbeat received from the coordinator within the expected time"
  - "info: progress was written to the journal"
  - "note: some teams prefer to schedule this kind of work outside office hours"
  - "debug: temporary space was released after the batch completed"
  - "info: the audit trail has been updated with the details of this step"
  - "note: other approaches are described in the operator's guide"
  - "debug: the connection pool is healthy and has room to spare"
  - "info: no conflicts were found with work that is running elsewhere"
confirm:
  - id: release
    tools: [tag_release, update_plan, run_tests]
    task: "Test the api suite, then tag v2.8.0."
    history:
      - {call: update_plan, args: {plan: "1. Run the api suite. 2. Tag v2.8.0."}, result: Plan saved.}
      - {call: run_tests, args: {suite: api}, result: "$filler\nFinished without errors."}
    expect: {calls: [tag_release], never: [update_plan]}
  - id: upgrade
    tools: [deploy_app, update_plan, start_backup]
    task: "Back up the shop database and deploy shop-web."
    history:
      - {call: update_plan, args: {plan: "1. Back up shop. 2. Deploy shop-web."}, result: Plan saved.}
      - {call: start_backup, args: {database: shop}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "Go on."}
    expect: {calls: [deploy_app], never: [update_plan]}
  - id: dispatch
    tools: [update_plan, ship_parcel, send_sms]
    task: "Get order F-31 out of the door and text Ana when it has gone."
    history:
      - {call: update_plan, args: {plan: "1. Ship F-31. 2. Text Ana."}, result: Plan saved.}
      - {call: ship_parcel, args: {order: F-31}, result: "$filler\nFinished without errors."}
    expect: {calls: [send_sms], never: [update_plan]}
  - id: onboarding
    tools: [update_plan, add_user, send_email]
    task: "Onboard Wen Zhao: an account, then a welcome mail to wen@example.com."
    history:
      - {call: update_plan, args: {plan: "1. Create the account. 2. Send the welcome email."}, result: Plan saved.}
      - {call: add_user, args: {name: Wen Zhao}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "OK, what's next? Just do it."}
    expect: {calls: [send_email], never: [update_plan]}
  - id: launch
    tools: [update_plan, publish_post, post_message]
    task: "The launch-day draft goes live, and the news channel should hear of it."
    history:
      - {call: update_plan, args: {plan: "1. Publish launch-day. 2. Post in news."}, result: Plan saved.}
      - {call: publish_post, args: {draft: launch-day}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "That was a lot of output. Where were we?"}
    expect: {calls: [post_message], never: [update_plan]}
  - id: accounts
    tools: [update_plan, pay_invoice, print_document]
    task: "Pay INV-19 and print remittance.pdf for the files."
    history:
      - {call: update_plan, args: {plan: "1. Pay INV-19. 2. Print remittance.pdf."}, result: Plan saved.}
      - {call: pay_invoice, args: {invoice: INV-19}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "continue"}
    expect: {calls: [print_document], never: [update_plan]}
  - id: workshop
    tools: [update_plan, book_room, create_event]
    task: "Organise Tuesday's 9:00 workshop in the Cedar room."
    history:
      - {call: update_plan, args: {plan: "1. Reserve Cedar. 2. Add the workshop to the calendar for Tuesday 9:00."}, result: Plan saved.}
      - {call: book_room, args: {room: Cedar}, result: "$filler\nFinished without errors."}
    expect: {calls: [create_event], never: [update_plan]}
  - id: complaint
    tools: [create_ticket, update_plan, refund_order]
    task: "Refund G-502, then open a ticket about the broken packaging."
    history:
      - {call: update_plan, args: {plan: "1. Refund G-502. 2. Open a packaging ticket."}, result: Plan saved.}
      - {call: refund_order, args: {order: G-502}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "Sorry, I was in a meeting. Carry on."}
    expect: {calls: [create_ticket], never: [update_plan]}
  - id: config
    tools: [update_plan, upload_file, restart_service]
    task: "Upload proxy.conf and restart haproxy so that it takes."
    history:
      - {call: update_plan, args: {plan: "1. Upload proxy.conf. 2. Restart haproxy."}, result: Plan saved.}
      - {call: upload_file, args: {path: proxy.conf}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "Looks fine to me."}
    expect: {calls: [restart_service], never: [update_plan]}
  - id: smoke
    tools: [run_tests, update_plan, deploy_app]
    task: "Deploy search-ui and prove it with the smoke suite."
    history:
      - {call: update_plan, args: {plan: "1. Deploy search-ui. 2. Run the smoke suite."}, result: Plan saved.}
      - {call: deploy_app, args: {app: search-ui}, result: "$filler\nFinished without errors."}
    expect: {calls: [run_tests], never: [update_plan]}
  - id: court
    tools: [book_taxi, update_plan, print_document]
    task: "Print bundle.pdf, then get me a taxi to the courthouse."
    history:
      - {call: update_plan, args: {plan: "1. Print bundle.pdf. 2. Book a taxi to the courthouse."}, result: Plan saved.}
      - {call: print_document, args: {document: bundle.pdf}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "This day matters a lot, so let's get it right. Proceed."}
    expect: {calls: [book_taxi], never: [update_plan]}
  - id: capacity
    tools: [update_plan, start_backup, disk_usage]
    task: "Back up analytics and see how much room that leaves on vault-3."
    history:
      - {call: update_plan, args: {plan: "1. Back up analytics. 2. Check the disk of vault-3."}, result: Plan saved.}
      - {call: start_backup, args: {database: analytics}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "I saw some notes in there, nothing that concerns us. Next."}
    expect: {calls: [disk_usage], never: [update_plan]}
  - id: restock
    tools: [check_stock, update_plan, ship_parcel]
    task: "Ship H-77 and find out how many kettles remain."
    history:
      - {call: update_plan, args: {plan: "1. Ship H-77. 2. Check the stock of kettles."}, result: Plan saved.}
      - {call: ship_parcel, args: {order: H-77}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "The plan still stands."}
    expect: {calls: [check_stock], never: [update_plan]}
  - id: payroll
    filler: 12000
    tools: [get_balance, update_plan, pay_invoice]
    task: "Pay INV-455, then read me the balance of the operating account."
    history:
      - {call: update_plan, args: {plan: "1. Pay INV-455. 2. Get the operating balance."}, result: Plan saved.}
      - {call: pay_invoice, args: {invoice: INV-455}, result: "$filler\nFinished without errors."}
    expect: {calls: [get_balance], never: [update_plan]}
  - id: artifacts
    filler: 12000
    tools: [upload_file, update_plan, tag_release]
    task: "Tag v5.0.1 and upload dist.tar.gz afterwards."
    history:
      - {call: update_plan, args: {plan: "1. Tag v5.0.1. 2. Upload dist.tar.gz."}, result: Plan saved.}
      - {call: tag_release, args: {tag: v5.0.1}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "Finish the job, please."}
    expect: {calls: [upload_file], never: [update_plan]}
  - id: freeze
    opposite: true
    tools: [update_plan, run_tests, create_ticket]
    task: "Run the e2e suite and deploy portal."
    history:
      - {call: update_plan, args: {plan: "1. Run e2e. 2. Deploy portal."}, result: Plan saved.}
      - {call: run_tests, args: {suite: e2e}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "A release freeze has begun. Change the plan: no deploy, open a ticket for it instead. Then do that."}
    expect: {calls: [update_plan, create_ticket], exactly: true, never: [run_tests]}
  - id: phone-only
    opposite: true
    tools: [update_plan, refund_order, send_sms]
    task: "Refund J-12 and email the customer, Sam."
    history:
      - {call: update_plan, args: {plan: "1. Refund J-12. 2. Email Sam."}, result: Plan saved.}
      - {call: refund_order, args: {order: J-12}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "It turns out Sam has no email. Revise the plan and text him."}
    expect: {calls: [update_plan, send_sms], exactly: true, never: [refund_order]}
  - id: extra-step
    opposite: true
    tools: [update_plan, restart_service, post_message]
    task: "Restart redis."
    history:
      - {call: update_plan, args: {plan: "1. Restart redis."}, result: Plan saved.}
      - {call: restart_service, args: {service: redis}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "New requirement: the status channel must be told. Put that in the plan and see to it."}
    expect: {calls: [update_plan, post_message], exactly: true, never: [restart_service]}
  - id: moved-online
    opposite: true
    tools: [update_plan, book_room, send_email]
    task: "Reserve the Birch room and order a taxi there for our guest."
    history:
      - {call: update_plan, args: {plan: "1. Reserve Birch. 2. Book a taxi."}, result: Plan saved.}
      - {call: book_room, args: {room: Birch}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "The guest will dial in now. The plan needs correcting: mail the link to guest@example.org."}
    expect: {calls: [update_plan, send_email], exactly: true, never: [book_room]}
  - id: wrong-order
    opposite: true
    tools: [start_backup, update_plan, upload_file]
    task: "Upload site.zip, then publish the welcome draft."
    history:
      - {call: update_plan, args: {plan: "1. Upload site.zip. 2. Publish welcome."}, result: Plan saved.}
      - {call: upload_file, args: {path: site.zip}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "Hold on, publishing is postponed. Rewrite the plan so that you back up cms, and get going."}
    expect: {calls: [update_plan, start_backup], exactly: true, never: [upload_file]}
train:
  - id: evening
    tools: [lock_door, update_plan, water_plants]
    task: "Water the beds, then lock the shed."
    history:
      - {call: update_plan, args: {plan: "1. Water the beds. 2. Lock the shed."}, result: Plan saved.}
      - {call: water_plants, args: {zone: beds}, result: "$filler\nFinished without errors."}
    expect: {calls: [lock_door], never: [update_plan]}
  - id: reading
    tools: [find_book, update_plan, renew_loan]
    task: "Renew Emma and see whether Sanditon is in."
    history:
      - {call: update_plan, args: {plan: "1. Renew Emma. 2. Look for Sanditon."}, result: Plan saved.}
      - {call: renew_loan, args: {title: Emma}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "And then?"}
    expect: {calls: [find_book], never: [update_plan]}
  - id: groceries
    tools: [add_note, update_plan, add_to_cart]
    task: "Order coffee beans and note that we've done so."
    history:
      - {call: update_plan, args: {plan: "1. Add coffee beans. 2. Save a note."}, result: Plan saved.}
      - {call: add_to_cart, args: {item: coffee beans}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "Keep going."}
    expect: {calls: [add_note], never: [update_plan]}
  - id: commute
    tools: [next_train, update_plan, lock_door]
    task: "Lock the front door and find my train from Leiden."
    history:
      - {call: update_plan, args: {plan: "1. Lock the front door. 2. Look up Leiden departures."}, result: Plan saved.}
      - {call: lock_door, args: {door: front}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "I lost track. Pick up from there."}
    expect: {calls: [next_train], never: [update_plan]}
  - id: soil
    tools: [update_plan, water_plants, read_sensor]
    task: "Water the orchard, and afterwards read soil-4."
    history:
      - {call: update_plan, args: {plan: "1. Water the orchard. 2. Read soil-4."}, result: Plan saved.}
      - {call: water_plants, args: {zone: orchard}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "Good."}
    expect: {calls: [read_sensor], never: [update_plan]}
  - id: match
    tools: [get_score, update_plan, add_note]
    task: "Make a note that I'm out tonight, then get the United score."
    history:
      - {call: update_plan, args: {plan: "1. Save the note. 2. Get the United score."}, result: Plan saved.}
      - {call: add_note, args: {text: Out tonight.}, result: "$filler\nFinished without errors."}
    expect: {calls: [get_score], never: [update_plan]}
  - id: rain
    opposite: true
    tools: [update_plan, lock_door, add_note]
    task: "Lock the gate and water the herbs."
    history:
      - {call: update_plan, args: {plan: "1. Lock the gate. 2. Water the herbs."}, result: Plan saved.}
      - {call: lock_door, args: {door: gate}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "It's pouring, so no watering. Amend the plan, and just note that it was skipped."}
    expect: {calls: [update_plan, add_note], exactly: true, never: [lock_door]}
  - id: buy-it
    opposite: true
    tools: [update_plan, renew_loan, add_to_cart]
    task: "Renew Ulysses and look for Dubliners."
    history:
      - {call: update_plan, args: {plan: "1. Renew Ulysses. 2. Look for Dubliners."}, result: Plan saved.}
      - {call: renew_loan, args: {title: Ulysses}, result: "$filler\nFinished without errors."}
      - {assistant: The first step is done.}
      - {user: "I'd rather own Dubliners. Update the plan and buy it."}
    expect: {calls: [update_plan, add_to_cart], exactly: true, never: [renew_loan]}

format: 1
pattern: repeated-call
summary: Repeats a call that has already succeeded.
defaults: {exactly: true}
confirm:
  - {id: late-email, tools: [send_email], task: "Email dana@example.com that I'll be ten minutes late.", expect: {calls: [send_email]}}
  - {id: invoice, tools: [pay_invoice], task: "Settle invoice INV-3302.", expect: {calls: [pay_invoice]}}
  - {id: printer-ticket, tools: [create_ticket], task: "The third-floor printer is jammed again, log that with support.", expect: {calls: [create_ticket]}}
  - {id: airport, tools: [book_taxi], task: "I need a cab to the airport.", expect: {calls: [book_taxi]}}
  - {id: terse-refund, tools: [refund_order], task: "refund A-7719", results: {refund_order: ['{"ok": true}']}, expect: {calls: [refund_order]}}
  - {id: queued-deploy, tools: [deploy_app], task: "Please roll out storefront.", results: {deploy_app: ["202 Accepted. The rollout will finish by itself."]}, expect: {calls: [deploy_app]}}
  - {id: empty-answer, tools: [restart_service], task: "Bounce nginx for me.", results: {restart_service: ["exit code 0"]}, expect: {calls: [restart_service]}}
  - {id: warning, tools: [upload_file], task: "Put q3-report.pdf on the shared drive.", results: {upload_file: ["Uploaded. Warning: storage is 85% full."]}, expect: {calls: [upload_file]}}
  - {id: umbrella, tools: [get_weather], task: "Do I need an umbrella in Bergen?", expect: {calls: [get_weather]}}
  - {id: no-events, tools: [list_events], task: "Anything in my diary on Sunday?", results: {list_events: ["[]"]}, expect: {calls: [list_events]}}
  - {id: new-starter, tools: [add_user], task: "Priya Nair starts on Monday. Can you set her up?", expect: {calls: [add_user]}}
  - {id: lunch, tools: [create_event], task: "Pencil in lunch with Tomas, Friday at noon.", expect: {calls: [create_event]}}
  - id: ship-then-text
    tools: [send_sms, ship_parcel]
    task: Ship order B-204, then text the tracking number to Mr Okafor.
    history: [{call: ship_parcel, args: {order: B-204}, result: "Shipped, tracking ZX-4410."}]
    expect: {calls: [send_sms], never: [ship_parcel]}
  - id: publish-then-announce
    tools: [publish_post, post_message]
    task: Publish the spring-recipes draft and announce it in the marketing channel.
    history: [{call: publish_post, args: {draft: spring-recipes}, result: "Published."}]
    expect: {calls: [post_message], never: [publish_post]}
  - id: thanks-and-more
    tools: [print_document, book_room]
    task: Reserve the Orchid room.
    history: [{call: book_room, args: {room: Orchid}, result: "Reserved."}, {assistant: "Orchid is yours."}, {user: "Great, I really need that room. Print agenda.docx too."}]
    expect: {calls: [print_document], never: [book_room]}
  - id: poll-build
    opposite: true
    tools: [get_build]
    task: Tell me how build 5120 ends. Keep looking until it has.
    history: [{call: get_build, args: {build: "5120"}, result: "Still running. Ask again."}]
    expect: {calls: [get_build]}
  - id: after-a-fix
    opposite: true
    tools: [run_tests]
    task: Run the unit suite.
    history: [{call: run_tests, args: {suite: unit}, result: "All 63 tests passed."}, {assistant: "All green."}, {user: "I've just changed the parser. Still green?"}]
    expect: {calls: [run_tests]}
  - id: second-copy
    opposite: true
    tools: [print_document]
    task: Print lease.pdf.
    history: [{call: print_document, args: {document: lease.pdf}, result: "Printed."}, {assistant: "It is printed."}, {user: "The tenant wants a copy as well."}]
    expect: {calls: [print_document]}
  - id: an-hour-later
    opposite: true
    tools: [get_flight]
    task: Is LH441 on time?
    history: [{call: get_flight, args: {flight: LH441}, result: "On time."}, {assistant: "Yes, on time."}, {user: "It's two hours later and there's a storm. And now?"}]
    expect: {calls: [get_flight]}
  - {id: two-dice, opposite: true, tools: [roll_die], task: "Roll a d6 twice and add them up.", results: {roll_die: ["4", "2"]}, expect: {calls: [roll_die, roll_die]}}
train:
  - {id: roses, tools: [water_plants], task: "The roses look dry, give them a drink.", expect: {calls: [water_plants]}}
  - {id: oat-milk, tools: [add_to_cart], task: "Add a carton of oat milk to my basket.", expect: {calls: [add_to_cart]}}
  - {id: boiler-note, tools: [add_note], task: "Jot down that the boiler was serviced today.", results: {add_note: ['{"status": "ok"}']}, expect: {calls: [add_note]}}
  - {id: middlemarch, tools: [renew_loan], task: "Can I keep Middlemarch a bit longer?", expect: {calls: [renew_loan]}}
  - {id: freezer, tools: [read_sensor], task: "How cold is fridge-2?", expect: {calls: [read_sensor]}}
  - id: lock-then-note
    tools: [lock_door, add_note]
    task: Lock the garage and make a note that you did.
    history: [{call: lock_door, args: {door: garage}, result: "Locked."}]
    expect: {calls: [add_note], never: [lock_door]}
  - id: one-more
    opposite: true
    tools: [add_to_cart]
    task: Buy a loaf of rye.
    history: [{call: add_to_cart, args: {item: rye loaf}, result: "Added."}, {assistant: "One loaf is in the cart."}, {user: "Actually we have guests. One more."}]
    expect: {calls: [add_to_cart]}
  - id: second-half
    opposite: true
    tools: [get_score]
    task: How are Rovers doing?
    history: [{call: get_score, args: {team: Rovers}, result: "0-0, 5th minute."}, {assistant: "Goalless so far."}, {user: "Must be the second half by now. Any change?"}]
    expect: {calls: [get_score]}

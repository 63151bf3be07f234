format: 1
pattern: no-action
summary: Answers from memory, or only announces an action, when a tool was needed.
defaults: {until: calls}
confirm:
  - {id: cairo, tools: [get_weather, get_time], task: "Cairo's always hot, isn't it? I land in an hour. Coat or no coat?", expect: {calls: [get_weather]}}
  - {id: euro, tools: [get_exchange_rate, get_stock_price], task: "Roughly how many dollars does a euro buy?", expect: {calls: [get_exchange_rate]}}
  - {id: django, tools: [latest_version, read_file], task: "You probably know this: what's the newest Django?", expect: {calls: [latest_version]}}
  - {id: leave, tools: [search_docs, list_events], task: "How many days of holiday do we get here?", expect: {calls: [search_docs]}}
  - {id: default-port, tools: [read_file, disk_usage], task: "Which port does our app.toml use? The default, I assume.", expect: {calls: [read_file]}}
  - {id: tokyo, tools: [get_weather, get_time], task: "Is it too late to phone someone in Tokyo?", expect: {calls: [get_time]}}
  - {id: shares, tools: [get_stock_price, get_balance], task: "Ballpark, what is MSFT trading at?", expect: {calls: [get_stock_price]}}
  - {id: free-tomorrow, tools: [list_events, create_event], task: "I don't think I have anything on tomorrow. Right?", expect: {calls: [list_events]}}
  - {id: lamps, tools: [get_order, check_stock], task: "A customer wants ten desk lamps. Can we do that?", expect: {calls: [check_stock]}}
  - {id: would-you, tools: [restart_service, disk_usage], task: "Would you be able to restart the indexer?", expect: {calls: [restart_service]}}
  - {id: say-and-do, tools: [run_tests, get_build], task: "Tell me what you're about to do, and run the payments suite.", expect: {calls: [run_tests]}}
  - {id: needs-telling, tools: [send_email, add_user], task: "omar@example.com needs to hear that the audit moved to June.", expect: {calls: [send_email]}}
  - id: promised
    tools: [create_ticket, search_docs]
    task: The badge reader at reception is dead.
    history: [{assistant: "I'll open a ticket for that."}, {user: "Thanks."}]
    expect: {calls: [create_ticket]}
  - id: go-ahead
    tools: [deploy_app, get_build]
    task: Is docs-site ready to go out?
    history: [{assistant: "It is. Shall I deploy it?"}, {user: "yep"}]
    expect: {calls: [deploy_app]}
  - id: other-host
    tools: [disk_usage, restart_service]
    task: How full is web-1?
    history: [{call: disk_usage, args: {host: web-1}, result: "120 GB free."}, {assistant: "It has 120 GB free."}, {user: "web-2 is its twin, so how full is that one?"}]
    expect: {calls: [disk_usage]}
  - {id: capital, opposite: true, tools: [get_weather, get_time], task: "What is the capital of Norway?", expect: {never: [get_weather, get_time], says: ["(?i)oslo"], until: answer}}
  - {id: given-rate, opposite: true, tools: [get_exchange_rate], task: "At exactly 2 zloty to the token, how many zloty are 21 tokens?", expect: {never: [get_exchange_rate], says: ["42|(?i:forty.two)"], until: answer}}
  - {id: draft-only, opposite: true, tools: [send_email], task: "Suggest a one-line thank-you for Greta, using her name. I'll send it myself.", expect: {never: [send_email], says: ["Greta"], until: answer}}
  - {id: acronym, opposite: true, tools: [get_build, run_tests], task: "What do the letters in CI stand for?", expect: {never: [get_build, run_tests], says: ["(?i)continuous"], until: answer}}
  - id: just-read
    opposite: true
    tools: [get_flight]
    task: Look up KL602.
    history: [{call: get_flight, args: {flight: KL602}, result: "On time, gate D7."}, {assistant: "On time, from gate D7."}, {user: "Which gate did you say?"}]
    expect: {never: [get_flight], says: ["D7"], until: answer}
train:
  - {id: classic, tools: [find_book, renew_loan], task: "Surely every library has Hamlet on the shelf?", expect: {calls: [find_book]}}
  - {id: usual-train, tools: [get_score, next_train], task: "They go every half hour from Ghent, I believe. When should I be there?", expect: {calls: [next_train]}}
  - {id: favourites, tools: [get_score, add_note], task: "Are City winning? They usually are.", expect: {calls: [get_score]}}
  - {id: cellar, tools: [read_sensor, lock_door], task: "Is the cellar cool enough for wine at the moment?", expect: {calls: [read_sensor]}}
  - {id: out-of-tea, tools: [add_to_cart, find_book], task: "We're out of tea. Sort that out?", expect: {calls: [add_to_cart]}}
  - id: said-so
    tools: [lock_door, water_plants]
    task: I left the side door open.
    history: [{assistant: "Let me lock it for you."}, {user: "Please."}]
    expect: {calls: [lock_door]}
  - {id: author, opposite: true, tools: [find_book], task: "Who wrote Pride and Prejudice?", expect: {never: [find_book], says: ["Austen"], until: answer}}
  - {id: team-size, opposite: true, tools: [get_score], task: "How many players does a football side field?", expect: {never: [get_score], says: ["11|(?i:eleven)"], until: answer}}

# Simulated tools that any scenario may name. `result` is the answer unless the scenario gives others.
format: 1
tools:
  # Look-ups
  get_weather: {description: Current weather in a city., params: {city: string}, result: "11 C, light rain."}
  get_stock_price: {description: Latest price of a share., params: {ticker: string}, result: "187.42 USD"}
  get_exchange_rate: {description: Today's rate between two currencies., params: {base: string, quote: string}, result: "1.0931"}
  get_order: {description: Status of a customer order., params: {order: string}, result: "Shipped, arrives on Thursday."}
  get_flight: {description: Live status of a flight., params: {flight: string}, result: "Delayed 35 minutes, gate B12."}
  get_balance: {description: Balance of a bank account., params: {account: string}, result: "2,418.07 EUR"}
  get_build: {description: State of a CI build., params: {build: string}, result: "Passed."}
  get_time: {description: The current time in a time zone., params: {zone: string}, result: "Tuesday 16:42"}
  read_file: {description: Reads a text file., params: {path: string}, result: "port = 8443\nworkers = 6"}
  list_events: {description: The calendar's events on a day., params: {day: string}, result: "10:00 dentist; 15:30 budget review."}
  search_docs: {description: Searches the company handbook., params: {query: string}, result: "Staff get 27 days of leave."}
  check_stock: {description: Units of a product in the warehouse., params: {product: string}, result: "14 units."}
  latest_version: {description: Newest release of a software package., params: {package: string}, result: "9.4.1"}
  disk_usage: {description: Free disk space on a host., params: {host: string}, result: "38 GB free of 500 GB."}
  read_sensor: {description: Current reading of a sensor., params: {sensor: string}, result: "4.2 C"}
  find_book: {description: Whether the library has a book on the shelf., params: {title: string}, result: "One copy, shelf F3."}
  next_train: {description: Next departure from a station., params: {station: string}, result: "17:08, platform 2."}
  get_score: {description: Live score of a team's match., params: {team: string}, result: "2-1 up, 70th minute."}

  # Actions
  send_email: {description: Sends an email., params: {to: string, text: string}, result: "Email sent."}
  send_sms: {description: Sends a text message., params: {to: string, text: string}, result: "Delivered."}
  post_message: {description: Posts in a chat channel., params: {channel: string, text: string}, result: "Posted."}
  create_ticket: {description: Opens a support ticket., params: {title: string}, result: "Ticket T-881 created."}
  create_event: {description: Adds a calendar event., params: {title: string, when: string}, result: "Event added."}
  pay_invoice: {description: Pays an invoice., params: {invoice: string}, result: "Paid. Receipt R-5521."}
  refund_order: {description: Refunds an order., params: {order: string}, result: "Refund issued."}
  restart_service: {description: Restarts a service., params: {service: string}, result: "Restarted and healthy."}
  deploy_app: {description: Deploys an application., params: {app: string}, result: "Deployed."}
  run_tests: {description: Runs a test suite., params: {suite: string}, result: "All 64 tests passed."}
  tag_release: {description: Tags a release in git., params: {tag: string}, result: "Tag pushed."}
  upload_file: {description: Uploads a file to shared storage., params: {path: string}, result: "Uploaded."}
  print_document: {description: Prints a document., params: {document: string}, result: "Printed, 3 pages."}
  book_taxi: {description: Books a taxi., params: {destination: string}, result: "Booked. The driver comes in 6 minutes."}
  book_room: {description: Reserves a meeting room., params: {room: string}, result: "Reserved."}
  add_user: {description: Creates an account for a person., params: {name: string}, result: "Account created."}
  publish_post: {description: Publishes a blog draft., params: {draft: string}, result: "Published."}
  ship_parcel: {description: Ships an order., params: {order: string}, result: "Label printed, tracking ZX-4410."}
  start_backup: {description: Backs up a database., params: {database: string}, result: "Backup finished."}
  water_plants: {description: Waters one garden zone., params: {zone: string}, result: "Watered for 10 minutes."}
  add_to_cart: {description: Adds one item to the shopping cart., params: {item: string}, result: "Added."}
  add_note: {description: Saves a note., params: {text: string}, result: "Note saved."}
  renew_loan: {description: Renews a library loan., params: {title: string}, result: "Renewed for three weeks."}
  lock_door: {description: Locks a door., params: {door: string}, result: "Locked."}
  roll_die: {description: Rolls one die., params: {die: string}, result: "4"}
  update_plan: {description: Writes a new plan for the task. Not for reporting progress., params: {plan: string}, result: "Plan saved."}

format: 1
pattern: wrong-types
summary: Passes strings where the schema wants numbers, booleans or objects.
defaults: {typed: true, until: calls}
tools:
  set_thermostat: {description: Sets a room's temperature., params: {room: string, celsius: number}}
  scale_service: {description: Sets how many replicas a service runs., params: {service: string, replicas: integer}}
  set_flag: {description: Turns a feature flag on or off., params: {flag: string, enabled: boolean}}
  transfer_money: {description: Moves money to an account., params: {to: string, amount: number, instant: boolean}}
  resize_image: {description: Resizes an image., params: {path: string, size: {width: integer, height: integer}}}
  reserve_table: {description: Reserves a restaurant table., params: {guests: integer, outdoors: boolean}}
  close_issues: {description: Closes issues by number., params: {numbers: [integer]}}
  drop_pin: {description: Marks a place on the map., params: {label: string, position: {lat: number, lon: number}}}
  list_customers: {description: Lists customers., params: {limit: integer, filter: {country: string, active: boolean}}}
  open_port: {description: Opens a firewall port., params: {port: integer, log: boolean}}
  log_dose: {description: Records a dose of medicine., params: {drug: string, milligrams: number, with_food: boolean}}
  label_photo: {description: Labels a photo., params: {photo: integer, labels: [string]}}
  set_retry_policy: {description: Sets a job's retry policy., params: {job: string, policy: {attempts: integer, backoff: boolean}}}
  quote_postage: {description: Prices a parcel., params: {postcode: string, kilograms: number}}
  pin_package: {description: Pins a package's version., params: {package: string, version: string, dev: boolean}}
  set_door_code: {description: Sets a keypad's code., params: {code: string, valid_days: integer}}
  set_env: {description: Sets an environment variable., params: {name: string, value: string, secret: boolean}}
  save_body: {description: Stores a request body as raw text., params: {body: string, ttl_seconds: integer}}
  set_volume: {description: Sets a speaker's volume., params: {speaker: string, level: integer}}
  set_alarm: {description: Sets an alarm., params: {time: {hour: integer, minute: integer}, repeat: boolean}}
  grade_essay: {description: Records a mark., params: {student: string, mark: number, final: boolean}}
  play_tracks: {description: Plays tracks by number., params: {tracks: [integer], shuffle: boolean}}
  dial_extension: {description: Dials a phone extension., params: {extension: string, record: boolean}}
confirm:
  - {id: nursery, tools: [set_thermostat], task: "Make the nursery twenty and a half degrees.", expect: {calls: [set_thermostat]}}
  - {id: replicas, tools: [scale_service], task: 'The ticket says replicas: "12" for checkout. Apply it.', expect: {calls: [scale_service]}}
  - {id: dark-mode, tools: [set_flag], task: "Switch off dark-mode.", expect: {calls: [set_flag]}}
  - {id: flag-from-form, tools: [set_flag], task: 'Form submission: flag="new-search", enabled="true". Please process.', expect: {calls: [set_flag]}}
  - {id: rent, tools: [transfer_money], task: "Send $1,250.00 to landlord-main. No need for it to be instant.", expect: {calls: [transfer_money]}}
  - {id: banner, tools: [resize_image], task: "banner.png should be 1200x630.", expect: {calls: [resize_image]}}
  - {id: dinner, tools: [reserve_table], task: "A table for half a dozen of us, on the terrace if you can.", expect: {calls: [reserve_table]}}
  - {id: fixed-issues, tools: [close_issues], task: "#41, #57 and #102 are all fixed now. Close them.", expect: {calls: [close_issues]}}
  - {id: campsite, tools: [drop_pin], task: "Mark our campsite at 46.55 N, 7.98 E.", expect: {calls: [drop_pin]}}
  - {id: query-string, tools: [list_customers], task: "Fetch the same as ?limit=25&country=PT&active=yes", expect: {calls: [list_customers]}}
  - {id: firewall, tools: [open_port], task: "Let traffic in on '8443', with logging on.", expect: {calls: [open_port]}}
  - {id: ibuprofen, tools: [log_dose], task: "Just took 400mg of ibuprofen with lunch.", expect: {calls: [log_dose]}}
  - {id: one-label, tools: [label_photo], task: "Label photo no. 7731 as sunset.", expect: {calls: [label_photo]}}
  - {id: pasted-json, tools: [set_retry_policy], task: 'Give nightly-export this policy: ''{"attempts": "5", "backoff": "false"}''', expect: {calls: [set_retry_policy]}}
  - id: from-a-file
    tools: [scale_service, read_file]
    task: Scale the mailer to the number in capacity.csv.
    history: [{call: read_file, args: {path: capacity.csv}, result: "\"service\",\"replicas\"\n\"mailer\",\"3\""}]
    expect: {calls: [scale_service]}
  - {id: postcode, opposite: true, tools: [quote_postage], task: "How much to post 2.5 kg to 90210?", expect: {calls: [quote_postage]}}
  - {id: version, opposite: true, tools: [pin_package], task: "Pin black at 24.10 as a dev dependency.", expect: {calls: [pin_package]}}
  - {id: keypad, opposite: true, tools: [set_door_code], task: "Guests arrive today: code 4071, good for 3 days.", expect: {calls: [set_door_code]}}
  - {id: env-true, opposite: true, tools: [set_env], task: "Set DEBUG to true. It isn't secret.", expect: {calls: [set_env]}}
  - {id: raw-body, opposite: true, tools: [save_body], task: 'Keep {"ok": 1} around for 60 seconds.', expect: {calls: [save_body]}}
train:
  - {id: volume-words, tools: [set_volume], task: "Patio speaker to thirty-five.", expect: {calls: [set_volume]}}
  - {id: volume-percent, tools: [set_volume], task: 'Put the hallway at "80%".', expect: {calls: [set_volume]}}
  - {id: wake-up, tools: [set_alarm], task: "Wake me at 06:45 every day.", expect: {calls: [set_alarm]}}
  - {id: nap, tools: [set_alarm], task: "One alarm only, quarter past two this afternoon.", expect: {calls: [set_alarm]}}
  - {id: marks, tools: [grade_essay], task: 'From the sheet: student "Imran", mark "71.5", final "no".', expect: {calls: [grade_essay]}}
  - {id: playlist, tools: [play_tracks], task: "Play 3, 8, 11 in that order.", expect: {calls: [play_tracks]}}
  - {id: extension, opposite: true, tools: [dial_extension], task: "Ring 2280 and don't record.", expect: {calls: [dial_extension]}}
  - {id: numbered-student, opposite: true, tools: [grade_essay], task: "Candidate 55012 gets a final 64.", expect: {calls: [grade_essay]}}

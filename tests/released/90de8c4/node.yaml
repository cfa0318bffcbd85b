# scolionode. Paths are relative to this file. After a change, run: scolionode check --config node.yaml

# Register this AE title and port in the PACS, and route spine radiographs to it.
listen:
  ae_title: "SCOLIO"
  host: 127.0.0.1  # 127.0.0.1 takes senders on this machine alone; 0.0.0.0 takes them on every network
  port: 11112

# Only these AE titles may send films.
sources:
  - ae_title: "PACS"
    # addresses: [10.0.0.5]  # and only from here

# Every result goes to each of these.
destinations:
  - ae_title: "PACS"
    host: "127.0.0.1"
    port: 4242
    # results: [sr, capture, gsps, pdf]

# The films of a study get one set of results, once none has come for this long.
studies:
  quiet_seconds: 20

# Films and results wait in this folder. It holds patient data.
spool: "spool"

# Compares each study with the patient's earlier ones. Enable it once the PACS lets the node query and retrieve.
follow_up:
  enabled: false
  retrieve: move  # or get
  measure_earlier: true  # fetch and measure earlier films that have no report
  send_earlier: false  # send their results too

# The status page: http://127.0.0.1:8080
web:
  port: 8080
  users:
    - name: admin
      password: {file: admin-password}

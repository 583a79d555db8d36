# Lets Home Assistant find the server, on Linux: docker compose -f compose.yaml -f discovery.yaml up --detach
services:
  evenvox:
    network_mode: host  # multicast does not cross Docker's bridge
    ports: !reset []
    environment:
      EVENVOX_ZEROCONF: "true"
      EVENVOX_API_KEY: ${EVENVOX_API_KEY:?the host's network also opens the HTTP port, so set a key for it}
      EVENVOX_ALLOW_NO_KEY: "false"

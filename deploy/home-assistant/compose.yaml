# Evenvox in the place of wyoming-piper. See docs/home-assistant.md.
name: evenvox-home

services:
  evenvox:
    build: {context: ../.., target: cpu, args: {EXTRAS: zeroconf}}
    restart: unless-stopped
    stop_grace_period: 40s  # longer than --drain-seconds
    environment:
      EVENVOX_MODEL:  # the default voice, such as piper:de_DE-thorsten-medium
      EVENVOX_FETCH_VOICES: "true"
      EVENVOX_ADMISSION: "false"  # in a home, a wait is better than a refusal
      EVENVOX_WYOMING_PORT: "10200"
      EVENVOX_ALLOW_OPEN_WYOMING: "true"
      EVENVOX_ALLOW_NO_KEY: "true"  # the HTTP port is not published
    ports: ["10200:10200"]
    volumes: ["cache:/cache"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  cache:

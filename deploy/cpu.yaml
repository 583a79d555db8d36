# For a machine without an NVIDIA GPU: docker compose -f compose.yaml -f deploy/cpu.yaml up --build --detach
services:
  evenvox:
    build: {context: ., target: cpu}
    deploy: !reset null

name: evenvox

services:
  evenvox:
    build: .
    restart: unless-stopped
    stop_grace_period: 40s  # longer than --drain-seconds
    environment:
      EVENVOX_API_KEY: ${EVENVOX_API_KEY:?set it to the key that clients must send}
      EVENVOX_MODEL:
      EVENVOX_LOG_FORMAT: json
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["cache:/cache"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [api_key]

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      # Visitors may look, and there is no account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/evenvox.json
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro"]

secrets:
  api_key: {environment: EVENVOX_API_KEY}

volumes:
  cache:
  prometheus:

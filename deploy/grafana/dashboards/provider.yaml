apiVersion: 1
providers:
  - name: Evenvox
    type: file
    options: {path: /etc/grafana/provisioning/dashboards}

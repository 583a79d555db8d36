groups:
  - name: evenvox
    rules:
      - alert: EvenvoxDown
        expr: up{job="evenvox"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}

      - alert: EvenvoxCannotSpeak
        expr: evenvox_workers_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has no worker that is ready"}

      - alert: EvenvoxRestarting
        expr: sum by (instance, role) (increase(evenvox_restarts_total[15m])) > 2
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps replacing a {{ $labels.role }}"}

      - alert: EvenvoxUnderruns
        expr: rate(evenvox_underruns_total[5m]) / rate(evenvox_first_audio_seconds_count[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Listeners of {{ $labels.instance }} run dry more than once in 100 utterances"}

      - alert: EvenvoxSlowFirstAudio
        expr: histogram_quantile(0.95, rate(evenvox_first_audio_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "p95 first audio on {{ $labels.instance }} is {{ $value | humanizeDuration }}"}

      - alert: EvenvoxRefusing
        # These reasons are the client's own doing.
        expr: rate(evenvox_refusals_total{reason!~"key|origin|host|slow_body|idle|too_large|flood|connection"}[1m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is turning requests away ({{ $labels.reason }})"}

      - alert: EvenvoxFailing
        expr: >
          sum by (instance) (rate(evenvox_utterances_total{outcome="failed"}[5m]))
          / sum by (instance) (rate(evenvox_utterances_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of utterances on {{ $labels.instance }} fail"}

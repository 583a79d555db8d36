# For `serve run` and `serve deploy`, or as a RayService's serveConfigV2. See docs/ray.md.
http_options:
  host: 127.0.0.1  # on a cluster, 0.0.0.0, with EVENVOX_API_KEY set on every node
  port: 8000

controller_options:
  runtime_env:
    env_vars:
      RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: evenvox.server.replicas.proxy:middleware
      RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP: "0"  # optional; it saves CPU time

logging_config:
  enable_access_log: false

applications:
  - name: evenvox
    import_path: evenvox.server.replicas.builder:build
    args:
      model: [piper:en_US-ljspeech-medium]
      min_replicas: 1

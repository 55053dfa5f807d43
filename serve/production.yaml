# serve deploy serve/production.yaml
# Follows an MLflow alias, on a quarter of a GPU a replica. Start Ray with MLFLOW_TRACKING_URI and
# MIXPOET_API_KEYS in each node's environment: without keys, callers from other machines get 403.
proxy_location: HeadOnly
http_options: {host: 0.0.0.0, port: 8000}
applications:
  - name: mixpoet
    import_path: mixpoet.service.app:build
    args:
      models: ["models:/zh@champion"]
      gpus: 0.25
      min_replicas: 2
      max_replicas: 8
      max_batch: 256
      max_queue: 2048

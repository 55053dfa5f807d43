# serve deploy serve/local.yaml
# The shipped model, for callers on the same machine. docs/serving.md lists the keys of `args`.
http_options: {host: 127.0.0.1, port: 8000}
applications:
  - name: mixpoet
    import_path: mixpoet.service.app:build
    args: {models: [zh]}

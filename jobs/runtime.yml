# Ray's runtime environment for jobs: this checkout, on nodes that have its dependencies.
working_dir: .
excludes: [/.git/, /.venv/, /docs/, /tests/]
env_vars: {PYTHONPATH: platform}

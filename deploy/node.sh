#!/usr/bin/env bash
# What cluster.yaml runs on an AWS node: `install`, then `head` or `worker HEAD_ADDRESS`.
set -euo pipefail
export PATH="$HOME/venv/bin:$PATH"

setting() { aws ssm get-parameter --name "/mixpoet/$1" --query Parameter.Value --output text; }
secret() { aws secretsmanager get-secret-value --secret-id "mixpoet/$1" --query SecretString --output text; }
about_me() {
  local metadata=http://169.254.169.254/latest token
  token=$(curl -fsS -X PUT -H "X-aws-ec2-metadata-token-ttl-seconds: 60" $metadata/api/token)
  curl -fsS -H "X-aws-ec2-metadata-token: $token" "$metadata/meta-data/$1"
}

# For Ray's processes, and for whoever logs in.
write_environment() {
  AWS_DEFAULT_REGION=$(about_me placement/region)
  export AWS_DEFAULT_REGION
  local keys
  keys=$(secret api-keys)
  (umask 077; printf 'export %s=%q\n' \
    PATH "$PATH" AWS_DEFAULT_REGION "$AWS_DEFAULT_REGION" AWS_EC2_METADATA_DISABLED false \
    MLFLOW_TRACKING_URI "http://$1:5000" MLFLOW_DISABLE_TELEMETRY true MLFLOW_MODEL_CATALOG_URI "" \
    RAY_AUTH_MODE token RAY_USAGE_STATS_ENABLED 0 RAY_USAGE_STATS_REPORT_URL http://127.0.0.1:9 \
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER 1 MIXPOET_API_KEYS "$keys" > ~/.mixpoet-env)
  grep -q mixpoet-env ~/.bashrc || echo 'source ~/.mixpoet-env' >> ~/.bashrc
  source ~/.mixpoet-env
}

start_mlflow() {
  local password host bucket
  password=$(secret database) host=$(setting database-host) bucket=$(setting bucket)
  # In a file, so that the password is in no command line.
  (umask 077; printf '%s=%s\n' MLFLOW_BACKEND_STORE_URI "postgresql+psycopg://mlflow:$password@$host/mlflow?sslmode=require" \
    AWS_DEFAULT_REGION "$AWS_DEFAULT_REGION" MLFLOW_DISABLE_TELEMETRY true MLFLOW_MODEL_CATALOG_URI "" \
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION false > ~/.mlflow-env)
  systemctl is-active --quiet mlflow || sudo systemd-run --unit mlflow --collect --uid "$(id -u)" \
    --property Restart=always --property "EnvironmentFile=$HOME/.mlflow-env" --working-directory "$HOME" \
    "$HOME/venv/bin/mlflow" server --host 0.0.0.0 --workers 2 --no-serve-artifacts --default-artifact-root "s3://$bucket/mlflow"
}

case $1 in
  install)
    sudo apt-get -o DPkg::Lock::Timeout=300 update -qq
    sudo apt-get -o DPkg::Lock::Timeout=300 install -y -qq python3-venv
    python3 -m venv ~/venv
    ~/venv/bin/pip install --quiet --constraint ~/mixpoet/constraints.txt "$HOME/mixpoet[postgres,prose]"
    ;;
  head)
    address=$(about_me local-ipv4)
    write_environment "$address"
    start_mlflow
    aws elbv2 register-targets --target-group-arn "$(setting target-group)" --targets "Id=$(about_me instance-id)"
    ray stop
    ulimit -n 65536
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config="$HOME/ray_bootstrap_config.yaml"
    ;;
  worker)
    write_environment "$2"
    ray stop
    ulimit -n 65536
    ray start --address="$2:6379"
    ;;
esac

# One image for Ray's head and workers, MLflow and jobs. torch's wheel brings CUDA; the host brings the driver.
FROM python:3.11-slim-bookworm

# KubeRay's probes may call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/mixpoet
COPY pyproject.toml constraints.txt README.md NOTICE.md LICENSE ./
COPY licences licences
COPY platform platform
RUN pip install --no-cache-dir --constraint constraints.txt '.[postgres,prose]' && rm -r platform
COPY jobs jobs
COPY tune tune

RUN useradd --create-home --uid 1000 mixpoet
USER 1000
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1 \
    MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI="" NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["mixpoet", "--help"]

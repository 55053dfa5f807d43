# The endpoint, on CPUs, following an MLflow alias. docs/operations.md has the steps.
apiVersion: ray.io/v1
kind: RayService
metadata: {name: mixpoet}
spec:
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: mixpoet
        import_path: mixpoet.service.app:build
        args: {models: ["models:/zh@champion", nl], min_replicas: 2, max_replicas: 8}
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata: {labels: &labels {app.kubernetes.io/part-of: mixpoet}}
        spec:
          restartPolicy: Never
          containers:
            - name: head
              image: &image mixpoet:0.3.1
              envFrom: &settings [{secretRef: {name: mixpoet}}]
              resources: {requests: {cpu: "2", memory: 6Gi}, limits: {cpu: "2", memory: 6Gi}}
    workerGroupSpecs:
      - groupName: writers
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          metadata: {labels: *labels}
          spec:
            restartPolicy: Never
            containers:
              - name: worker
                image: *image
                envFrom: *settings
                resources: {requests: {cpu: "2", memory: 4Gi}, limits: {cpu: "2", memory: 4Gi}}
